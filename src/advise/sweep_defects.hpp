#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/trial.hpp"

namespace cowatt {

struct SweepDefect {
  /// What is wrong, for a warning.
  std::string description;
  /// The same in a few words, for a trial's note.
  std::string label;
  /// Positions among the trials that were checked.
  std::vector<std::size_t> trials;
};

/// What cannot be right in the valid solo trials of a sweep over clocks or power limits: workloads
/// with the very same rates but different powers, and powers far below their neighbours'.
[[nodiscard]] std::vector<SweepDefect> find_sweep_defects(std::span<const Trial> trials);

}  // namespace cowatt
