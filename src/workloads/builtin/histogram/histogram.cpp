#include "workloads/builtin/histogram/histogram.hpp"

#include <algorithm>
#include <array>

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

using namespace histogram;

class Histogram final : public BuiltinKernel {
 public:
  Histogram(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "histogram"), n_(sizes.at("n")) {}

  void enqueue(Stream& stream) override {
    stream.set_bytes(counts_.data(), 0, counts_.bytes());
    launch(stream, count_, cover(n_, kBytesPerBlock, kThreads),
           Arguments{bytes_.data(), counts_.data()});
  }

 private:
  // A count cannot be checked from a sample of the input.
  void check_samples() override {
    constexpr std::size_t kChunk = 8 * kMi;
    std::array<std::uint64_t, kBins> expected{};
    for (std::size_t first = 0; first < n_; first += kChunk) {
      for (const std::uint8_t byte : bytes_.read(first, std::min(kChunk, n_ - first))) {
        ++expected[byte];
      }
    }
    const auto counts = counts_.read();
    for (std::size_t bin = 0; bin < kBins; ++bin) {
      expect("counts", bin, counts[bin], static_cast<double>(expected[bin]), 0);
    }
  }

  std::size_t n_;
  Function count_ = function("count_bytes");
  DeviceArray<std::uint8_t> bytes_ = random<std::uint8_t>(n_, 0, kBins);
  DeviceArray<unsigned> counts_ = output<unsigned>("counts", kBins, 0);
};

Demand demand(const Sizes& sizes) {
  return {.dram_bytes = real(sizes, "n"), .memory_bytes = real(sizes, "n")};
}

}  // namespace

Builtin histogram_builtin() {
  return {"histogram",
          "histogram",
          "counts bytes into 256 bins with shared-memory atomics",
          {{"n", "bytes", kGi, kBytesPerBlock, 64 * kGi, kBytesPerBlock}},
          demand,
          set_up<Histogram>};
}

}  // namespace cowatt
