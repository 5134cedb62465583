#include <cmath>

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

class Product final : public BuiltinKernel {
 public:
  Product(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, nullptr), shape_{sizes.at("m"), sizes.at("n"), sizes.at("k")} {
    require_bf16(compute);
  }

  void enqueue(Stream& stream) override {
    stream.gemm({shape_.m, shape_.n, shape_.k, a_.data(), b_.data(), nullptr, c_.data()});
  }

 private:
  /// Two steps of bf16: algorithms add in different orders.
  static constexpr double kTolerance = 1.0 / 64;

  void check_samples() override {
    for (const std::size_t i : sample(c_.size(), 256)) {
      const auto row = a_.read(i / shape_.n * shape_.k, shape_.k);
      const auto column = b_.read(i % shape_.n * shape_.k, shape_.k);
      expect("c", i, c_.at(i).value(), dot(row, column), kTolerance);
    }
  }

  Gemm shape_;
  /// Gives the products a variance of one.
  double spread_ = 3 / std::sqrt(static_cast<double>(shape_.k));
  DeviceArray<Bf16> a_ = random<Bf16>(shape_.m * shape_.k, -1, 1);
  DeviceArray<Bf16> b_ = random<Bf16>(shape_.n * shape_.k, -spread_, spread_);
  DeviceArray<Bf16> c_ = output<Bf16>("c", shape_.m* shape_.n, kTolerance);
};

Demand demand(const Sizes& sizes) {
  const double m = real(sizes, "m");
  const double n = real(sizes, "n");
  const double k = real(sizes, "k");
  const double bytes = 2 * (m * k + n * k + m * n);
  return {.flops = 2 * m * n * k,
          .pipe = Pipe::tensor,
          .dram_bytes = bytes,
          .memory_bytes = bytes + 2 * m * n};
}

}  // namespace

Builtin gemm_builtin() {
  return {"gemm",
          "gemm",
          "bf16 matrix product through cuBLAS",
          {{"m", "rows of the result", 8 * kKi, 1, 256 * kKi},
           {"n", "columns of the result", 8 * kKi, 8, 256 * kKi, 8},
           {"k", "length of each sum", 8 * kKi, 8, 256 * kKi, 8}},
          demand,
          set_up<Product>};
}

}  // namespace cowatt
