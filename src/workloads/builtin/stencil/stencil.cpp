#include "workloads/builtin/stencil/stencil.hpp"

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

using namespace stencil;

class Stencil final : public BuiltinKernel {
 public:
  Stencil(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "stencil"), width_(sizes.at("width")), height_(sizes.at("height")) {}

  void enqueue(Stream& stream) override {
    const auto width = static_cast<unsigned>(width_);
    const auto height = static_cast<unsigned>(height_);
    launch(stream, diffuse_,
           {.grid = {width / kTileWidth, height / kTileHeight, 1},
            .block = {kThreadsAcross, kThreadsDown, 1}},
           Arguments{in_.data(), out_.data(), width, height});
  }

 private:
  // Whole rows, since the kernel treats the ends of warps and of rows apart.
  void check_samples() override {
    const auto row = [&](std::size_t y) { return in_.read(y * width_, width_); };
    for (const std::size_t y : sample(height_, 32)) {
      const auto north = row(y > 0 ? y - 1 : y);
      const auto here = row(y);
      const auto south = row(y + 1 < height_ ? y + 1 : y);
      const auto out = out_.read(y * width_, width_);
      for (std::size_t x = 0; x < width_; ++x) {
        const double around = double{north[x]} + south[x] + here[x > 0 ? x - 1 : x] +
                              here[x + 1 < width_ ? x + 1 : x];
        expect("out", y * width_ + x, out[x],
               double{kCentreWeight} * here[x] + kNeighbourWeight * around, 1e-6);
      }
    }
  }

  std::size_t width_;
  std::size_t height_;
  Function diffuse_ = function("diffuse");
  DeviceArray<float> in_ = random<float>(width_ * height_, -1, 1);
  DeviceArray<float> out_ = output<float>("out", width_* height_, 0);
};

Demand demand(const Sizes& sizes) {
  const double cells = real(sizes, "width") * real(sizes, "height");
  return {.flops = 6 * cells, .dram_bytes = 8 * cells, .memory_bytes = 12 * cells};
}

}  // namespace

Builtin stencil_builtin() {
  return {"stencil",
          "stencil",
          "five-point heat diffusion in FP32",
          {{"width", "cells in a row", 8 * kKi, kTileWidth, kMi, kTileWidth},
           {"height", "rows", 16 * kKi, kTileHeight, kMi, kTileHeight}},
          demand,
          set_up<Stencil>};
}

}  // namespace cowatt
