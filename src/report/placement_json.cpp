#include <array>
#include <nlohmann/json.hpp>

#include "report/placement_report.hpp"
#include "report/plan_json.hpp"

namespace cowatt {
namespace {

using Json = nlohmann::ordered_json;
using placement::Problem;
using placement::Simulation;

std::string_view name_of(placement::Direction direction) {
  return direction == placement::Direction::out ? "out" : "in";
}

Json speed_json(const std::optional<traces::LinkSpeed>& speed) {
  return speed ? Json{{"bytes_per_s", speed->bytes_per_s},
                      {"latency_s", speed->latency_s},
                      {"copies", speed->copies},
                      {"pageable", speed->pageable}}
               : Json();
}

Json source_json(const traces::Imported& source, const Trace* trace) {
  Json json{{"format", source.format}, {"times", source.times}};
  json["kernels"] = trace == nullptr ? Json() : Json(trace->kernels.size());
  json["tensors"] = trace == nullptr ? Json() : Json(trace->tensors.size());
  json["peak_bytes"] = trace == nullptr ? Json() : Json(peak_bytes(*trace));
  json["compute_s"] = trace == nullptr ? Json() : Json(compute_s(*trace));
  json["match"] = source.match ? Json{{"wanted", source.match->wanted},
                                      {"found", source.match->found},
                                      {"launches", source.match->launches},
                                      {"joined", source.match->joined}}
                               : Json();
  json["notes"] = source.notes;
  return json;
}

Json tiers_json(const Problem& problem, const Simulation& step) {
  Json list = Json::array();
  for (std::size_t t = 0; t < problem.tiers(); ++t) {
    const placement::Tier& tier = problem.machine.tiers[t];
    const placement::TierUse& use = step.tiers[t];
    list.push_back({{"name", tier.name},
                    {"capacity_bytes", tier.capacity_bytes},
                    {"out_bytes_per_s", tier.out.bytes_per_s},
                    {"in_bytes_per_s", tier.in.bytes_per_s},
                    {"latency_s", tier.in.latency_s},
                    {"joules_per_byte", tier.joules_per_byte},
                    {"peak_bytes", use.peak_bytes},
                    {"out_bytes", use.out_bytes},
                    {"in_bytes", use.in_bytes},
                    {"out_busy_s", use.out_busy_s},
                    {"in_busy_s", use.in_busy_s},
                    {"hit_rate", use.hit_rate}});
  }
  return list;
}

Json l2_json(const Trace& trace, const placement::L2Plan& plan) {
  Json windows = Json::array();
  for (const placement::L2Window& window : plan.windows) {
    windows.push_back({{"tensor", trace.tensors[window.tensor].id},
                       {"hit_ratio", window.hit_ratio},
                       {"persisting_bytes", window.persisting_bytes}});
  }
  return {{"origin", "predicted"},         {"set_aside_bytes", plan.set_aside_bytes},
          {"read_bytes", plan.read_bytes}, {"plain_hit_bytes", plan.plain_hit_bytes},
          {"hit_bytes", plan.hit_bytes},   {"windows", windows}};
}

Json decisions_json(const Problem& problem, const placement::Plan& plan) {
  constexpr std::array<std::string_view, 4> kActions{"keep", "move", "recompute", "write_back"};
  Json list = Json::array();
  for (std::size_t g = 0; g < plan.size(); ++g) {
    const placement::Gap& gap = problem.gaps[g];
    const placement::Decision& decision = plan[g];
    if (decision.action == placement::Action::keep) {
      continue;
    }
    Json item{{"tensor", problem.trace.tensors[gap.tensor].id},
              {"bytes", gap.bytes},
              {"first", gap.first},
              {"next", gap.next},
              {"action", kActions.at(static_cast<std::size_t>(decision.action))}};
    if (decision.uses_tier()) {
      item["tier"] = problem.machine.tiers[decision.tier].name;
      item["clean"] = decision.clean;
      item["evict_at"] = decision.evict_at;
      item["prefetch_at"] = decision.moves() ? Json(decision.prefetch_at) : Json();
    } else {
      item["producer"] = gap.producer;
    }
    list.push_back(std::move(item));
  }
  return list;
}

Json timeline_json(const Problem& problem, const Simulation& step) {
  Json transfers = Json::array();
  for (const placement::Transfer& transfer : step.transfers) {
    const placement::Gap& gap = problem.gaps[transfer.gap];
    transfers.push_back({{"tensor", problem.trace.tensors[gap.tensor].id},
                         {"bytes", gap.bytes},
                         {"tier", problem.machine.tiers[transfer.tier].name},
                         {"direction", name_of(transfer.direction)},
                         {"start_s", transfer.start_s},
                         {"end_s", transfer.end_s}});
  }
  Json stalls = Json::array();
  for (const placement::Stall& stall : step.stalls) {
    stalls.push_back({{"kernel", stall.kernel},
                      {"cause", placement::kCauseNames.at(static_cast<std::size_t>(stall.cause))},
                      {"start_s", stall.start_s},
                      {"end_s", stall.end_s}});
  }
  Json memory = Json::array();
  for (const placement::MemorySample& sample : step.memory) {
    memory.push_back({{"time_s", sample.time_s}, {"bytes", sample.bytes}});
  }
  return {{"kernel_start_s", step.kernel_start_s},
          {"transfers", transfers},
          {"stalls", stalls},
          {"memory", memory}};
}

}  // namespace

std::string placement_json(const PlacementReport& report, bool detail) {
  const Problem& problem = report.problem;
  const placement::Solution& solution = report.solution;
  const Simulation& step = solution.simulation;
  Json json{{"step_s", step.step_s},
            {"compute_s", problem.compute_s},
            {"lower_bound_s", solution.lower_bound_s},
            {"peak_bytes", step.peak_bytes},
            {"bytes_moved", step.bytes_moved},
            {"origin", "simulated"},
            {"solver", solution.solver},
            {"gap", solution.gap()},
            {"capacity_bytes", problem.machine.capacity_bytes},
            {"hit_rate", step.hit_rate},
            {"ready_rate", step.ready_rate},
            {"energy_j", step.energy_j},
            {"busy_w", problem.machine.busy_w},
            {"idle_w", problem.machine.idle_w}};
  for (std::size_t i = 0; i < step.stall_s.size(); ++i) {
    json["stall_s"][std::string(placement::kCauseNames.at(i))] = step.stall_s.at(i);
  }
  json["tiers"] = tiers_json(problem, step);
  json["baselines"] = Json::array();
  for (const placement::Solution& other : report.baselines) {
    json["baselines"].push_back({{"solver", other.solver},
                                 {"step_s", other.simulation.step_s},
                                 {"bytes_moved", other.simulation.bytes_moved},
                                 {"hit_rate", other.simulation.hit_rate},
                                 {"energy_j", other.simulation.energy_j}});
  }
  const auto& mip = solution.mip;
  json["mip"] =
      mip ? Json{{"finished", mip->finished}, {"gap", mip->gap ? Json(*mip->gap) : Json()}}
          : Json();
  json["l2"] = report.l2 ? l2_json(problem.trace, *report.l2) : Json();
  json["trace"] = source_json(report.source, &problem.trace);
  if (detail) {
    json["plan"] = decisions_json(problem, solution.plan);
    json["parked"] = Json::array();
    for (const placement::Parked& parked : problem.parked) {
      json["parked"].push_back({{"tensor", problem.trace.tensors[parked.tensor].id},
                                {"tier", problem.machine.tiers[parked.tier].name}});
    }
    json["timeline"] = timeline_json(problem, step);
  }
  return json_text(json);
}

std::string description_json(const traces::Imported& source) {
  Json json{{"trace", source_json(source, source.trace ? &*source.trace : nullptr)},
            {"profile", nullptr}};
  if (source.profile) {
    Json kernels = Json::array();
    for (const traces::KernelTotal& total : traces::kernel_totals(*source.profile)) {
      kernels.push_back(
          {{"name", total.name}, {"launches", total.launches}, {"time_s", total.time_s}});
    }
    const traces::LinkMeter& links = source.profile->links;
    json["profile"] = {{"origin", "measured"},
                       {"to_gpu", speed_json(links.speed(traces::Route::to_gpu))},
                       {"from_gpu", speed_json(links.speed(traces::Route::from_gpu))},
                       {"peer", speed_json(links.speed(traces::Route::peer))},
                       {"kernels", kernels}};
  }
  return json_text(json);
}

std::string experiments_json(std::span<const placement::Experiment> experiments) {
  Json list = Json::array();
  for (const placement::Experiment& experiment : experiments) {
    const placement::Figures figures = experiment.figures.value_or(placement::Figures{});
    const auto known = [&](auto value) { return experiment.figures ? Json(value) : Json(); };
    list.push_back({{"group", experiment.group},
                    {"setting", experiment.setting},
                    {"solver", experiment.solver},
                    {"step_s", known(figures.step_s)},
                    {"compute_s", known(figures.compute_s)},
                    {"lower_bound_s", known(figures.lower_bound_s)},
                    {"peak_bytes", known(figures.peak_bytes)},
                    {"bytes_moved", known(figures.bytes_moved)},
                    {"hit_rate", known(figures.hit_rate)},
                    {"energy_j", known(figures.energy_j)},
                    {"failure", experiment.figures ? Json() : Json(experiment.failure)}});
  }
  return json_text({{"origin", "simulated"}, {"experiments", list}});
}

}  // namespace cowatt
