#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tune/reading.hpp"

namespace cowatt::tune {

/// A setting's values as fractions of the highest in its sweep; 1 for what it leaves empty.
struct Position {
  double core = 1;
  double memory = 1;
  double limit = 1;

  /// The memory clock and the limit count half, since each moves time and power less.
  [[nodiscard]] double distance_to(const Position& other) const;
};

/// The highest value on each axis; empty on one that no setting has.
[[nodiscard]] Setting highest_of(std::span<const Setting> settings);
[[nodiscard]] Position position_of(const Setting& setting, const Setting& highest);

/// How some workload responds: for each position, the logarithms of its time and energy for equal
/// work. Only differences along a curve mean anything.
struct Curve {
  std::vector<double> log_time;
  std::vector<double> log_energy;
};

/// The curves of made-up workloads on made-up cards, spread evenly over what physics allows.
[[nodiscard]] std::vector<Curve> plausible_curves(std::span<const Position> positions);

/// The curve of a lone workload's `sweep`, if that has a reading at or next to every position.
[[nodiscard]] std::optional<Curve> recorded_curve(std::span<const Reading> sweep,
                                                  std::span<const Position> positions,
                                                  const Setting& highest);

}  // namespace cowatt::tune
