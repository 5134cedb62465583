#include "workloads/builtin/embedding/embedding.hpp"

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

using namespace embedding;

class Embedding final : public BuiltinKernel {
 public:
  Embedding(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "embedding"), bags_(sizes.at("bags")), height_(sizes.at("rows")) {}

  void enqueue(Stream& stream) override {
    launch(stream, sum_, cover(bags_, 1, kThreads),
           Arguments{table_.data(), rows_.data(), sums_.data()});
  }

 private:
  void check_samples() override {
    for (const std::size_t bag : sample(bags_, 8)) {
      std::vector<double> expected(kWidth);
      for (const std::size_t row : rows_.read(bag * kRowsPerBag, kRowsPerBag)) {
        const auto values = table_.read(row * kWidth, kWidth);
        for (std::size_t i = 0; i < kWidth; ++i) {
          expected[i] += values[i];
        }
      }
      const auto sums = sums_.read(bag * kWidth, kWidth);
      for (std::size_t i = 0; i < kWidth; ++i) {
        expect("sums", bag * kWidth + i, sums[i], expected[i], 1e-4);
      }
    }
  }

  std::size_t bags_;
  std::size_t height_;
  Function sum_ = function("sum_bags");
  DeviceArray<float> table_ = random<float>(height_ * kWidth, -1, 1);
  DeviceArray<unsigned> rows_ =
      random<unsigned>(bags_ * kRowsPerBag, 0, static_cast<double>(height_));
  DeviceArray<float> sums_ = output<float>("sums", bags_* kWidth, 0);
};

Demand demand(const Sizes& sizes) {
  const double bags = real(sizes, "bags");
  const double values = bags * kRowsPerBag * kWidth;
  const double streamed = 4 * bags * (kRowsPerBag + kWidth);
  return {.flops = values,
          .dram_bytes = streamed,
          .l2_bytes = 4 * values,
          .memory_bytes = 4 * kWidth * (real(sizes, "rows") + bags) + streamed};
}

}  // namespace

Builtin embedding_builtin() {
  return {"embedding",
          "embedding",
          "sums bags of rows from a table that stays in L2, after DLRM",
          {{"bags", "bags of 256 rows", 8 * kKi, 1, 4 * kMi},
           {"rows", "1 KiB rows in the table", 16 * kKi, 1, 16 * kMi}},
          demand,
          set_up<Embedding>};
}

}  // namespace cowatt
