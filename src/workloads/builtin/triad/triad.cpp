#include "workloads/builtin/triad/triad.hpp"

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

class Triad final : public BuiltinKernel {
 public:
  Triad(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "triad"), n_(sizes.at("n")) {}

  void enqueue(Stream& stream) override {
    launch(stream, triad_, cover(n_, triad::kPerBlock, triad::kThreads),
           triad::Arguments{a_.data(), b_.data(), c_.data(), kScale});
  }

 private:
  static constexpr float kScale = 3;

  void check_samples() override {
    for (const std::size_t i : sample(n_)) {
      expect("a", i, a_.at(i), b_.at(i) + double{kScale} * c_.at(i), 1e-6);
    }
  }

  std::size_t n_;
  Function triad_ = function("stream_triad");
  DeviceArray<float> a_ = output<float>("a", n_, 0);
  DeviceArray<float> b_ = random<float>(n_, -1, 1);
  DeviceArray<float> c_ = random<float>(n_, -1, 1);
};

Demand demand(const Sizes& sizes) {
  const double n = real(sizes, "n");
  return {.flops = 2 * n, .dram_bytes = 12 * n, .memory_bytes = 16 * n};
}

}  // namespace

Builtin triad_builtin() {
  return {"triad",
          "triad",
          "a = b + s * c in FP32, after STREAM",
          {{"n", "elements", 128 * kMi, triad::kPerBlock, 16 * kGi, triad::kPerBlock}},
          demand,
          set_up<Triad>};
}

}  // namespace cowatt
