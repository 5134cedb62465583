#include "model/references.hpp"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "core/error.hpp"
#include "core/text.hpp"

namespace cowatt {
namespace {

/// Lower is better.
auto rank(const Outcome& solo) {
  return std::tuple(solo.origin, -solo.rates_per_s.front().mean, solo.power_w.mean);
}

Error no_reference(const std::string& workload, bool ran_alone) {
  if (ran_alone) {
    return {Fault::input,
            fmt::format("'{}' ran alone only with locked clocks or a set power limit, so it has "
                        "no reference at default clocks",
                        printable(workload)),
            "add a solo trial at the card's defaults: in a table, a row with locked_core_mhz, "
            "locked_mem_mhz and power_limit_w empty"};
  }
  return {Fault::input,
          fmt::format("'{}' never ran alone, so it has no reference", printable(workload)),
          "add a valid solo trial of it, or name only the other workloads"};
}

}  // namespace

bool at_default_clocks(const Configuration& configuration) {
  return !configuration.locked_core_mhz && !configuration.locked_mem_mhz &&
         !configuration.power_limit_w;
}

References find_references(std::span<const Outcome> outcomes) {
  References references;
  std::set<std::string> ran_alone;
  for (const Outcome& outcome : outcomes) {
    if (outcome.configuration.members.size() != 1 || outcome.rates_per_s.front().mean <= 0) {
      continue;
    }
    const std::string& workload = outcome.configuration.members.front().workload;
    ran_alone.insert(workload);
    if (at_default_clocks(outcome.configuration)) {
      Outcome& best = references.try_emplace(workload, outcome).first->second;
      if (rank(outcome) < rank(best)) {
        best = outcome;
      }
    }
  }
  for (const Outcome& outcome : outcomes) {
    for (const Member& member : outcome.configuration.members) {
      if (!references.contains(member.workload)) {
        throw no_reference(member.workload, ran_alone.contains(member.workload));
      }
    }
  }
  return references;
}

std::vector<std::string> workloads_of(const References& references) {
  std::vector<std::string> workloads;
  workloads.reserve(references.size());
  for (const auto& [workload, reference] : references) {
    workloads.push_back(workload);
  }
  return workloads;
}

}  // namespace cowatt
