#pragma once

#include <span>
#include <string>
#include <vector>

#include "plan/goal.hpp"
#include "report/study_page/course.hpp"

namespace cowatt {

/// The best that one mechanism did for a pair.
struct MechanismResult {
  Outcome outcome;
  study_page::Ratios ratios;
  /// False if none of its configurations keeps the goal's limits on slowdown and latency.
  bool within_limits = true;

  /// "MPS", "MPS with shares", "green contexts".
  [[nodiscard]] std::string name() const;
};

/// One pair's mechanisms, the best for the goal first.
using MechanismResults = std::vector<MechanismResult>;

/// The pairs that were tried in processes of their own, each under every mechanism that it was
/// tried with, the best pair first. MPS with thread shares counts as a mechanism of its own.
[[nodiscard]] std::vector<MechanismResults> compare_mechanisms(std::span<const Outcome> outcomes,
                                                               const References& references,
                                                               const Goal& goal);

/// A table of the first few of `pairs`, with a blank line after it. Empty if there are none.
[[nodiscard]] std::string mechanisms_table(std::span<const MechanismResults> pairs,
                                           const References& references);

}  // namespace cowatt
