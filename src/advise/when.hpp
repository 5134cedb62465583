#pragma once

#include <optional>

#include "core/grid_series.hpp"

namespace cowatt {

/// A run of constant power that is not paused. Times are instants (core/timestamp.hpp).
struct StartQuestion {
  double duration_s = 0;
  double earliest_s = 0;
  /// When it must have ended.
  std::optional<double> deadline_s;
  /// Whether it may also start at `earliest_s` itself, and not only where a period starts.
  bool may_start_at_once = false;
};

struct Start {
  double start_s = 0;
  /// The series' mean over the run.
  double per_kwh = 0;
};

struct StartAdvice {
  /// Of equally good starts, the earliest.
  Start best;
  Start first;
  Start worst;
  int starts = 0;
};

/// Weighs every start from which the series covers the whole run. Throws an input error that says
/// why if there is none.
[[nodiscard]] StartAdvice advise_start(const GridSeries& series, const StartQuestion& question);

}  // namespace cowatt
