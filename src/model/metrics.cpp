#include "model/metrics.hpp"

#include <algorithm>

namespace cowatt {

Comparison compare(const Totals& totals, const Totals& baseline,
                   std::optional<double> idle_power_w) {
  const double throughput = baseline.time_s / totals.time_s;
  const double energy_ratio = totals.energy_j / baseline.energy_j;
  Comparison comparison{.throughput = throughput,
                        .energy_ratio = energy_ratio,
                        .edp_ratio = energy_ratio / throughput,
                        .ed2p_ratio = energy_ratio / throughput / throughput};
  if (idle_power_w) {
    const double idle = *idle_power_w * (baseline.time_s - totals.time_s) / baseline.energy_j;
    comparison.saving = SavingSplit{.idle = idle, .rest = 1 - energy_ratio - idle};
  }
  return comparison;
}

std::vector<double> progress_of(const Outcome& outcome, const References& references) {
  std::vector<double> progress;
  progress.reserve(outcome.rates_per_s.size());
  for (std::size_t i = 0; i < outcome.rates_per_s.size(); ++i) {
    const Outcome& reference = references.at(outcome.configuration.members[i].workload);
    progress.push_back(outcome.rates_per_s[i].mean / reference.rates_per_s.front().mean);
  }
  return progress;
}

OutcomeMetrics metrics_of(const Outcome& outcome, const References& references,
                          std::optional<double> idle_power_w) {
  const std::vector<Member>& members = outcome.configuration.members;
  OutcomeMetrics metrics{.progress = progress_of(outcome, references),
                         .antt = 0,
                         .joules_are_estimates = members.size() > 1};
  Totals baseline;  // For the work that the outcome does in a second.
  for (std::size_t i = 0; i < members.size(); ++i) {
    baseline.time_s += metrics.progress[i];
    baseline.energy_j += metrics.progress[i] * references.at(members[i].workload).power_w.mean;
    metrics.antt += 1 / metrics.progress[i] / static_cast<double>(members.size());
  }
  metrics.comparison =
      compare({.time_s = 1, .energy_j = outcome.power_w.mean}, baseline, idle_power_w);
  metrics.fairness = std::ranges::min(metrics.progress) / std::ranges::max(metrics.progress);
  for (const Member& member : members) {
    const Outcome& reference = references.at(member.workload);
    metrics.joules_per_unit.push_back(metrics.comparison.energy_ratio * reference.power_w.mean /
                                      reference.rates_per_s.front().mean);
  }
  return metrics;
}

std::map<std::string, double> completion_times_s(const Plan& plan) {
  std::map<std::string, double> times_s;
  double now_s = 0;
  for (const Phase& phase : plan.phases) {
    now_s += phase.seconds;
    for (const Member& member : phase.outcome.configuration.members) {
      times_s[member.workload] = now_s;
    }
  }
  return times_s;
}

std::map<std::string, double> reference_times_s(const Plan& plan, const References& references) {
  std::map<std::string, double> times_s;
  for (const auto& [workload, units] : plan.work) {
    times_s[workload] = units / references.at(workload).rates_per_s.front().mean;
  }
  return times_s;
}

double latency_of(const Plan& plan, const References& references) {
  const auto alone_s = reference_times_s(plan, references);
  double sum = 0;
  for (const auto& [workload, done_s] : completion_times_s(plan)) {
    sum += done_s / alone_s.at(workload);
  }
  return sum / static_cast<double>(alone_s.size());
}

Origin trials_origin(const Plan& plan, const References& references) {
  Origin origin = Origin::measured;
  for (const Phase& phase : plan.phases) {
    origin = std::max(origin, phase.outcome.origin);
  }
  for (const auto& [workload, reference] : references) {
    origin = std::max(origin, reference.origin);
  }
  return origin;
}

}  // namespace cowatt
