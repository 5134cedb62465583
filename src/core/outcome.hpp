#pragma once

#include <span>
#include <vector>

#include "core/configuration.hpp"
#include "core/statistics.hpp"
#include "core/trial.hpp"

namespace cowatt {

/// Of one iteration.
struct Latency {
  double p50_s = 0;
  double p99_s = 0;
};

/// What a configuration yields, over all its repeats.
struct Outcome {
  Configuration configuration;
  /// In the order of `configuration.members`.
  std::vector<Estimate> rates_per_s;
  Estimate power_w;
  int repeats = 1;
  Origin origin = Origin::measured;
  /// In the order of `configuration.members`, or empty where no trial recorded them.
  std::vector<Latency> latencies;
};

/// Averages the valid trials of each configuration, and sorts by configuration. Only the most
/// trustworthy origin that a configuration has is used. The intervals are those across repeats,
/// or a lone trial's own.
[[nodiscard]] std::vector<Outcome> average_repeats(std::span<const Trial> trials);

}  // namespace cowatt
