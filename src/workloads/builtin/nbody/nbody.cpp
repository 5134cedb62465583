#include "workloads/builtin/nbody/nbody.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

using namespace nbody;

class NBody final : public BuiltinKernel {
 public:
  NBody(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "nbody"), n_(sizes.at("n")) {}

  void enqueue(Stream& stream) override {
    const auto count = static_cast<unsigned>(n_);
    const Arguments arguments{bodies_.data(), partial_.data(), acceleration_.data(), count,
                              slices_};
    launch(stream, attract_, {.grid = {count / kTile, slices_, 1}, .block = {kThreads, 1, 1}},
           arguments);
    launch(stream, add_slices_, cover(4 * n_, kTile, kTile), arguments);
  }

 private:
  void check_samples() override {
    const auto bodies = bodies_.read();
    for (const std::size_t i : sample(n_, 32)) {
      std::array<double, 3> sum{};
      for (std::size_t j = 0; j < n_; ++j) {
        std::array<double, 3> offset{};
        double squared = kSofteningSquared;
        for (std::size_t axis = 0; axis < 3; ++axis) {
          offset[axis] = double{bodies[4 * j + axis]} - bodies[4 * i + axis];
          squared += offset[axis] * offset[axis];
        }
        for (std::size_t axis = 0; axis < 3; ++axis) {
          sum[axis] += offset[axis] * bodies[4 * j + 3] / (squared * std::sqrt(squared));
        }
      }
      for (std::size_t axis = 0; axis < 3; ++axis) {
        expect("acceleration", 4 * i + axis, acceleration_.at(4 * i + axis),
               sum[axis] / static_cast<double>(n_), 1e-4);
      }
    }
  }

  std::size_t n_;
  unsigned slices_ = std::min(static_cast<unsigned>(n_ / kTile), kMostSlices);
  Function attract_ = function("attract");
  Function add_slices_ = function("add_slices");
  DeviceArray<float> bodies_ = random<float>(4 * n_, 0, 1);
  DeviceArray<float> partial_ = output<float>("partial", 4 * n_ * slices_, 0);
  DeviceArray<float> acceleration_ = output<float>("acceleration", 4 * n_, 0);
};

Demand demand(const Sizes& sizes) {
  const double n = real(sizes, "n");
  // Three differences, three multiply-adds, a root, three products and three more multiply-adds.
  constexpr double kFlopsPerPair = 19;
  return {.flops = kFlopsPerPair * n * n,
          .dram_bytes = 32 * n,
          .memory_bytes = 16 * n * (3 + 2 * kMostSlices)};
}

}  // namespace

Builtin nbody_builtin() {
  return {"nbody",
          "nbody",
          "all-pairs gravity in FP32",
          {{"n", "bodies", 64 * kKi, kTile, kMi, kTile}},
          demand,
          set_up<NBody>};
}

}  // namespace cowatt
