#include "plan/groups.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "model/metrics.hpp"
#include "plan/planner.hpp"

namespace cowatt {
namespace {

/// Lower is better; the second number breaks ties.
std::pair<double, double> rank(const OutcomeMetrics& metrics, Objective objective) {
  const Comparison& comparison = metrics.comparison;
  switch (objective) {
    case Objective::throughput:
      return {-comparison.throughput, comparison.energy_ratio};
    case Objective::edp:
      return {comparison.edp_ratio, comparison.energy_ratio};
    case Objective::latency:
      return {metrics.antt, comparison.energy_ratio};
    case Objective::energy:
      break;
  }
  return {comparison.energy_ratio, -comparison.throughput};
}

}  // namespace

std::vector<Outcome> best_groups(std::span<const Outcome> outcomes, const References& references,
                                 const Goal& goal) {
  std::vector<std::pair<std::pair<double, double>, std::size_t>> ranked;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const Outcome& outcome = outcomes[i];
    if (outcome.configuration.members.size() > 1 && outcome.origin != Origin::predicted &&
        admissible(outcome, references, goal)) {
      ranked.emplace_back(rank(metrics_of(outcome, references), goal.objective), i);
    }
  }
  std::ranges::sort(ranked);

  std::set<std::multiset<std::string>> seen;
  std::vector<Outcome> best;
  for (const auto& [score, i] : ranked) {
    std::multiset<std::string> group;
    for (const Member& member : outcomes[i].configuration.members) {
      group.insert(member.workload);
    }
    if (seen.insert(std::move(group)).second) {
      best.push_back(outcomes[i]);
    }
  }
  return best;
}

}  // namespace cowatt
