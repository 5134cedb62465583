#pragma once

#include <cstddef>
#include <optional>

#include "core/plan.hpp"

namespace cowatt {

/// How far a plan's totals rest on phases that were predicted, and not tried.
struct Predictions {
  std::size_t phases = 0;
  /// Their parts of the plan's time and energy.
  double time_fraction = 0;
  double energy_fraction = 0;
  /// Half the width of their rates' 95% intervals, over the rates: the mean by time.
  std::optional<double> rate_ci_fraction;
};

[[nodiscard]] Predictions predictions_in(const Plan& plan);

}  // namespace cowatt
