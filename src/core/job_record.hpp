#pragma once

#include <optional>
#include <string>

#include "core/trial.hpp"

namespace cowatt {

/// What a command was seen to need in a run that succeeded, on one GPU. What was not seen is empty.
struct JobRecord {
  /// As a shell reads it, after any variables that the job set.
  std::string command;
  /// The absolute path of where it ran.
  std::string folder;
  /// The model.
  std::string gpu;
  Origin origin = Origin::measured;
  /// Whether it had the whole GPU to itself throughout. Only then are there figures of the GPU's.
  bool alone = false;
  double time_s = 0;

  /// The peaks; 0 for a command that never used the GPU.
  std::optional<double> memory_bytes;
  std::optional<double> host_memory_bytes;
  /// CPU time ÷ `time_s`.
  std::optional<double> cores;
  /// From its start until it first held GPU memory.
  std::optional<double> startup_s;

  // The GPU's, over the whole run.
  std::optional<double> energy_j;
  /// The part of the time in which any kernel ran.
  std::optional<double> busy_pct;
  Counters counters;

  bool operator==(const JobRecord&) const = default;
};

}  // namespace cowatt
