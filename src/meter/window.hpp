#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "core/trial.hpp"
#include "meter/energy_meter.hpp"

namespace cowatt {

/// The shortest window that gives a figure and an interval.
inline constexpr double kShortestWindowS = 0.2;

struct WindowRules {
  /// Discarded at the start, while power and clocks settle.
  double warmup_s = 0.3;
  /// The window lasts at least `least_s`. It then grows until every 95% interval is within
  /// `precision` of its mean, or to `most_s`. At the power limit it lasts whole seconds.
  double least_s = 0.5;
  double most_s = 1.0;
  double precision = 0.01;
};

/// For the figures that a plan rests on. A trial under it takes at most 1.5 s.
inline constexpr WindowRules kThoroughWindow{.warmup_s = 0.3, .least_s = 1.0, .most_s = 1.0};

struct Window {
  /// The marks that cut it into blocks, from its start to its end.
  std::vector<double> edges_s;
  /// The interval is from the spread between blocks.
  Estimate power_w;
  Observations observations;
  Counters counters;
  std::vector<std::string> warnings;

  [[nodiscard]] double seconds() const { return edges_s.back() - edges_s.front(); }
};

/// Called at every mark with the edges so far (none during the warm-up). Says whether the caller's
/// own figures are precise enough, and may throw to abandon the window.
using WindowWatch = std::function<bool(std::span<const double> edges_s)>;

/// Measures the load that is on the GPU now. Throws an input error if `rules` ask for a window too
/// short to measure.
[[nodiscard]] Window measure_window(EnergyMeter& meter, const WindowRules& rules,
                                    const WindowWatch& watch);

}  // namespace cowatt
