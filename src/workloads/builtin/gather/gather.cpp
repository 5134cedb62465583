#include "workloads/builtin/gather/gather.hpp"

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

class Gather final : public BuiltinKernel {
 public:
  Gather(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "gather"), n_(sizes.at("n")), entries_(sizes.at("table")) {}

  void enqueue(Stream& stream) override {
    launch(stream, pick_, cover(n_, gather::kPerBlock, gather::kThreads),
           gather::Arguments{table_.data(), indices_.data(), out_.data()});
  }

 private:
  void check_samples() override {
    for (const std::size_t i : sample(n_)) {
      expect("out", i, out_.at(i), table_.at(indices_.at(i)), 0);
    }
  }

  std::size_t n_;
  std::size_t entries_;
  Function pick_ = function("pick");
  DeviceArray<float> table_ = random<float>(entries_, -1, 1);
  DeviceArray<unsigned> indices_ = random<unsigned>(n_, 0, static_cast<double>(entries_));
  DeviceArray<float> out_ = output<float>("out", n_, 0);
};

Demand demand(const Sizes& sizes) {
  const double n = real(sizes, "n");
  // Memory hands out no less than a 32-byte sector.
  return {.dram_bytes = (32 + 8) * n, .memory_bytes = 4 * real(sizes, "table") + 12 * n};
}

}  // namespace

Builtin gather_builtin() {
  return {"gather",
          "gather",
          "reads from random places in a large table, after GUPS",
          {{"n", "reads", 16 * kMi, gather::kPerBlock, 4 * kGi, gather::kPerBlock},
           {"table", "FP32 entries", 256 * kMi, 1, 4 * kGi}},
          demand,
          set_up<Gather>};
}

}  // namespace cowatt
