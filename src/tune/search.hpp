#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "tune/belief.hpp"
#include "tune/reading.hpp"

namespace cowatt::tune {

struct SearchOptions {
  /// The most settings to read, the baseline included. None for all.
  std::optional<std::size_t> budget;
  /// Other workloads' sweeps on the same GPU model.
  std::vector<std::vector<Reading>> prior;
  /// Whether to read the winner again, until one has won twice.
  bool confirm = false;
  Constants constants;
};

struct Tuning {
  /// In the order of reading, from the baseline.
  std::vector<Reading> readings;
  std::vector<Score> scores;
  std::vector<bool> dropouts;
  /// The winner's place among them. None if every reading breaks a limit.
  std::optional<std::size_t> best;
  /// How many settings there were to choose from, and how many sweeps of the prior were of use.
  std::size_t settings = 0;
  std::size_t prior_sweeps = 0;
};

using Probe = std::function<Reading(const Setting&)>;

/// The defaults if they are among `settings`, or else the highest.
[[nodiscard]] Setting baseline_of(std::span<const Setting> settings);

/// Reads the baseline, and then the other `settings` or those that promise most.
[[nodiscard]] Tuning search(std::span<const Setting> settings, const Aim& aim,
                            const SearchOptions& options, const Probe& probe);

/// The one with the least energy for a typical workload, predicted with no reading.
[[nodiscard]] Setting first_guess(std::span<const Setting> settings);

}  // namespace cowatt::tune
