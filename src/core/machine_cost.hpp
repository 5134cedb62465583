#pragma once

#include <optional>
#include <string>

#include "core/trial.hpp"

namespace cowatt {

/// What a unit of a workload's work costs on one machine, in one setting. The unit is an iteration
/// in a trial, and the whole run of a command.
struct MachineCost {
  std::string machine;
  std::string workload;
  /// "48 SMs, 1410 MHz"; empty for the whole machine at its defaults.
  std::string setting;
  /// The workload's sizes, if known.
  std::string parameters;
  bool whole_run = false;
  bool uses_gpu = true;
  Origin origin = Origin::measured;
  double time_s = 0;
  std::optional<double> gpu_energy_j;
  std::optional<double> cpu_energy_j;
};

}  // namespace cowatt
