#include "report/plan_json.hpp"

#include "report/or_null.hpp"
#include "report/plan_predictions.hpp"

namespace cowatt {
namespace {

using Json = nlohmann::ordered_json;

Json member_json(const Outcome& outcome, const OutcomeMetrics& metrics, std::size_t i) {
  const Member& member = outcome.configuration.members[i];
  return {{"workload", member.workload},
          {"sms", member.sms},
          {"rate_per_s", outcome.rates_per_s[i].mean},
          {"rate_ci_per_s", or_null(outcome.rates_per_s[i].ci)},
          {"progress", metrics.progress[i]},
          {"p50_s", outcome.latencies.empty() ? Json() : Json(outcome.latencies[i].p50_s)},
          {"p99_s", outcome.latencies.empty() ? Json() : Json(outcome.latencies[i].p99_s)},
          {"remainder", member.remainder},
          {"priority", member.priority},
          {"mps_share_pct", or_null(member.mps_share_pct)},
          {"l2_policy", member.l2_policy.empty() ? Json() : Json(member.l2_policy)},
          {"joules_per_unit", metrics.joules_per_unit[i]},
          {"joules_per_unit_is_estimate", metrics.joules_are_estimates}};
}

Json phases_json(const Plan& plan, const References& references,
                 std::optional<double> idle_power_w) {
  Json phases = Json::array();
  for (const Phase& phase : plan.phases) {
    Json json{{"seconds", phase.seconds}};
    json.update(outcome_json(phase.outcome, references, idle_power_w));
    phases.push_back(std::move(json));
  }
  return phases;
}

Json predictions_json(const Predictions& predictions) {
  return {{"phases", predictions.phases},
          {"time_fraction", predictions.time_fraction},
          {"energy_fraction", predictions.energy_fraction},
          {"rate_ci_fraction", or_null(predictions.rate_ci_fraction)}};
}

Json per_workload_json(const PerWorkload& values) {
  return {{"all", or_null(values.all)}, {"named", values.named}};
}

}  // namespace

Json plan_json(const Plan& plan, const Plan& baseline, const References& references,
               std::optional<double> idle_power_w) {
  const Origin trials = trials_origin(plan, references);
  Json metrics = comparison_json(compare(totals_of(plan), totals_of(baseline), idle_power_w));
  metrics["latency"] = latency_of(plan, references);
  return {{"time_s", plan.time_s()},
          {"energy_j", plan.energy_j()},
          {"origin", to_string(trials == Origin::simulated ? trials : Origin::predicted)},
          {"trials_origin", to_string(trials)},
          {"predictions", predictions_json(predictions_in(plan))},
          {"gpu", references.begin()->second.configuration.gpu},
          {"metrics", std::move(metrics)},
          {"work", plan.work},
          {"completion_s", completion_times_s(plan)},
          {"baseline",
           {{"time_s", baseline.time_s()},
            {"energy_j", baseline.energy_j()},
            {"latency", latency_of(baseline, references)},
            {"phases", phases_json(baseline, references, idle_power_w)}}},
          {"phases", phases_json(plan, references, idle_power_w)}};
}

Json outcome_json(const Outcome& outcome, const References& references,
                  std::optional<double> idle_power_w) {
  const Configuration& configuration = outcome.configuration;
  const OutcomeMetrics metrics = metrics_of(outcome, references, idle_power_w);
  Json members = Json::array();
  for (std::size_t i = 0; i < configuration.members.size(); ++i) {
    members.push_back(member_json(outcome, metrics, i));
  }
  Json figures = comparison_json(metrics.comparison);
  figures["antt"] = metrics.antt;
  figures["fairness"] = metrics.fairness;
  return {{"mechanism", to_string(configuration.mechanism)},
          {"power_w", outcome.power_w.mean},
          {"power_ci_w", or_null(outcome.power_w.ci)},
          {"origin", to_string(outcome.origin)},
          {"repeats", outcome.repeats},
          {"connections", or_null(configuration.connections)},
          {"locked_core_mhz", or_null(configuration.locked_core_mhz)},
          {"locked_mem_mhz", or_null(configuration.locked_mem_mhz)},
          {"power_limit_w", or_null(configuration.power_limit_w)},
          {"metrics", std::move(figures)},
          {"members", std::move(members)}};
}

Json comparison_json(const Comparison& comparison) {
  const auto& saving = comparison.saving;
  return {{"throughput", comparison.throughput},
          {"energy_ratio", comparison.energy_ratio},
          {"edp_ratio", comparison.edp_ratio},
          {"ed2p_ratio", comparison.ed2p_ratio},
          {"idle_saving", saving ? Json(saving->idle) : Json()},
          {"other_saving", saving ? Json(saving->rest) : Json()}};
}

Json goal_json(const Goal& goal) {
  return {{"objective", to_string(goal.objective)},
          {"work_s", per_workload_json(goal.work_s)},
          {"max_slowdown", per_workload_json(goal.max_slowdown)},
          {"max_p99_s", per_workload_json(goal.max_p99_s)},
          {"min_throughput", or_null(goal.min_throughput)}};
}

std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace cowatt
