#pragma once

#include "device/gpu.hpp"
#include "device/sim/board.hpp"

namespace cowatt::sim {

/// A GPU with a virtual clock, for tests and what-if questions. It runs no code: a workload is its
/// declared `Demand`.
class SimGpu final : public Gpu {
 public:
  explicit SimGpu(SimOptions options = {});

  [[nodiscard]] const GpuInfo& info() const override { return info_; }
  [[nodiscard]] Clock& clock() override { return board_; }
  [[nodiscard]] Board& sensors() override { return board_; }
  [[nodiscard]] Compute* compute() override { return nullptr; }
  [[nodiscard]] std::unique_ptr<Kernel> stand_in(const Demand& demand) override;
  [[nodiscard]] std::unique_ptr<Lane> open_lane(const Placement& placement,
                                                Kernel& kernel) override {
    return open(placement, kernel, false);
  }
  /// For a kernel that stands for a process under time-slicing.
  [[nodiscard]] std::unique_ptr<Lane> open_sliced_lane(Kernel& kernel) {
    return open({}, kernel, true);
  }
  [[nodiscard]] bool usable() override { return !stuck_; }

 private:
  [[nodiscard]] std::unique_ptr<Lane> open(const Placement& placement, Kernel& kernel, bool sliced);

  Board board_;
  GpuInfo info_;
  bool stuck_ = false;
};

}  // namespace cowatt::sim
