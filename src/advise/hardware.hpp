#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/machine_cost.hpp"

namespace cowatt {

struct HardwareQuestion {
  /// Units of work.
  double work = 1;
  std::optional<double> deadline_s;
  /// By machine: the power to assume where no energy was measured.
  std::map<std::string, double> assumed_w;
};

/// One way to do all of the work.
struct HardwareChoice {
  std::string machine;
  std::string setting;
  Origin origin = Origin::measured;
  /// What the energy is of: "gpu", "cpu", "gpu+cpu" or "assumed".
  std::string counts;
  double time_s = 0;
  double energy_j = 0;
  bool in_time = true;
};

struct HardwareAdvice {
  /// A choice for each machine: that of least energy which is in time, or else its fastest. Those
  /// in time come first, by energy, then the others by time.
  std::vector<HardwareChoice> ranking;
  /// The choices that no other beats in both time and energy, fastest first.
  std::vector<HardwareChoice> front;
  std::vector<std::string> warnings;
};

/// `costs` are all of the same work; those of one machine and setting are averaged. Throws an input
/// error if their sizes differ or none has an energy.
[[nodiscard]] HardwareAdvice advise_hardware(std::span<const MachineCost> costs,
                                             const HardwareQuestion& question);

}  // namespace cowatt
