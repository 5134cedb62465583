#pragma once

#include <string>
#include <vector>

#include "device/gpu.hpp"

namespace cowatt {

struct Finding {
  /// A key for programs, such as "energy_counter".
  std::string topic;
  bool works = false;
  /// What was read, or why it does not work and what follows from that.
  std::string detail;
};

struct Diagnosis {
  GpuInfo gpu;
  std::vector<Finding> findings;
  /// Whether a study can run on it now.
  bool ready = false;
};

/// Reads every sensor, and loads what the workloads need. It changes no setting.
[[nodiscard]] Diagnosis diagnose(Gpu& gpu);

/// How processes can share it: time-slicing, MPS and MIG. It starts no daemon.
[[nodiscard]] std::vector<Finding> diagnose_processes(const GpuInfo& gpu);

}  // namespace cowatt
