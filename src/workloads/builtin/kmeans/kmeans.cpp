#include "workloads/builtin/kmeans/kmeans.hpp"

#include <algorithm>

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

using namespace kmeans;

class KMeans final : public BuiltinKernel {
 public:
  KMeans(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "kmeans"), n_(sizes.at("n")), k_(sizes.at("k")) {}

  void enqueue(Stream& stream) override {
    launch(stream, assign_, cover(n_, kPerBlock, kThreads),
           Arguments{points_.data(), centres_.data(), nearest_.data(), distance_.data(), n_,
                     static_cast<unsigned>(k_)});
  }

 private:
  void check_samples() override {
    const auto centres = centres_.read();
    for (const std::size_t i : sample(n_, 64)) {
      std::vector<double> squared(k_);
      for (std::size_t d = 0; d < kDimensions; ++d) {
        const double x = points_.at(d * n_ + i);
        for (std::size_t c = 0; c < k_; ++c) {
          squared[c] += (x - centres[d * k_ + c]) * (x - centres[d * k_ + c]);
        }
      }
      const auto least = std::ranges::min_element(squared);
      expect("squared_distance", i, distance_.at(i), *least, 1e-12);
      expect("nearest", i, nearest_.at(i), static_cast<double>(least - squared.begin()), 0);
    }
  }

  std::size_t n_;
  std::size_t k_;
  Function assign_ = function("assign");
  DeviceArray<double> points_ = random<double>(kDimensions * n_, -1, 1);
  DeviceArray<double> centres_ = random<double>(kDimensions * k_, -1, 1);
  DeviceArray<unsigned> nearest_ = output<unsigned>("nearest", n_, 0);
  DeviceArray<double> distance_ = output<double>("squared_distance", n_, 0);
};

Demand demand(const Sizes& sizes) {
  const double n = real(sizes, "n");
  return {.flops = 2 * kDimensions * n * real(sizes, "k"),
          .pipe = Pipe::fp64,
          .dram_bytes = (8 * kDimensions + 12) * n,
          .memory_bytes = (8 * kDimensions + 24) * n};
}

}  // namespace

Builtin kmeans_builtin() {
  return {"kmeans",
          "kmeans",
          "nearest centre in 16 dimensions in FP64, after Rodinia",
          {{"n", "points", 2 * kMi, kPerBlock, 512 * kMi, kPerBlock},
           {"k", "centres", 512, kThreads, 16 * kKi, kThreads}},
          demand,
          set_up<KMeans>};
}

}  // namespace cowatt
