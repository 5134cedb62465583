#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/configuration.hpp"
#include "device/gpu.hpp"
#include "meter/energy_meter.hpp"
#include "workloads/workload.hpp"

namespace cowatt {

/// Says which other processes compute on the GPU, if any do.
[[nodiscard]] std::optional<std::string> find_intruders(Sensors& sensors);

/// A GPU with its meter, and the workloads that are set up on it.
class Rig {
 public:
  /// Whatever runs on the rig ends soon after `*cancelled` is set, as a signal handler may do.
  explicit Rig(Gpu& gpu, const std::atomic<bool>* cancelled = nullptr);

  /// Sets `workload` up and checks its output. Errors name it.
  void add(Workload workload);

  [[nodiscard]] Gpu& gpu() const { return gpu_; }
  [[nodiscard]] const GpuInfo& info() const { return gpu_.info(); }
  [[nodiscard]] EnergyMeter& meter() { return meter_; }
  /// In the order of `add`.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Its `source_hash` takes in the version of cuBLAS if it uses that.
  [[nodiscard]] const Workload& workload(const std::string& name) const;
  [[nodiscard]] Kernel& kernel(const std::string& name) const;
  [[nodiscard]] Environment environment() const;

  /// Throws an interruption if the run was cancelled.
  void checkpoint() const;
  [[nodiscard]] std::optional<std::string> intruders() const {
    return find_intruders(gpu_.sensors());
  }

 private:
  struct Loaded {
    Workload workload;
    std::unique_ptr<Kernel> kernel;
  };

  Gpu& gpu_;
  const std::atomic<bool>* cancelled_;
  EnergyMeter meter_;
  std::vector<std::string> names_;
  std::map<std::string, Loaded> loaded_;
};

}  // namespace cowatt
