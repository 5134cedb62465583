#pragma once

#include <string>
#include <vector>

#include "core/trial.hpp"

namespace cowatt {

/// Which trials a user wants a plan from. An empty field leaves that choice open.
struct TrialFilter {
  /// A GPU model's name, or a part of it that only one model has.
  std::string gpu;
  std::vector<std::string> workloads;
  /// Leaves out predicted trials.
  bool measured_only = false;
};

struct Selection {
  std::vector<Trial> trials;
  /// What was left out unasked, and what may not belong together.
  std::vector<std::string> warnings;
};

/// The valid trials that pass `filter` and may be averaged and compared: those of one GPU model,
/// its newest driver and each workload's newest version, and of those the `confirmed` ones. A
/// trial that does not state a driver or version goes with any. Of trials with equal start times,
/// the later in `trials` is the newer. Throws an input error rather than select none.
[[nodiscard]] Selection select_trials(std::vector<Trial> trials, const TrialFilter& filter);

/// `trials` less those whose configuration was measured again, for longer, in a valid trial of the
/// stage "confirm".
[[nodiscard]] std::vector<Trial> confirmed(std::vector<Trial> trials);

}  // namespace cowatt
