#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "plan/planner.hpp"

namespace cowatt {

/// What one strategy made of a goal.
struct Attempt {
  std::string_view strategy;
  /// Empty if it cannot meet `Goal::min_throughput`.
  std::optional<Solution> solution;
  /// What it reaches in that case.
  double highest_throughput = 0;
};

/// The strategies side by side, with their ranks in energy and in throughput, the least energy
/// first. Equal totals share a rank.
[[nodiscard]] std::string attempts_table(std::span<const Attempt> attempts,
                                         const References& references);

/// The same in the given order, each with its plan (docs/planning.md).
[[nodiscard]] nlohmann::ordered_json attempts_json(std::span<const Attempt> attempts,
                                                   const References& references,
                                                   std::optional<double> idle_power_w = {});

}  // namespace cowatt
