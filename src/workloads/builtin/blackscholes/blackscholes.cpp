#include "workloads/builtin/blackscholes/blackscholes.hpp"

#include <cmath>
#include <numbers>

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

using namespace blackscholes;

double normal_cdf(double d) { return std::erfc(-d / std::numbers::sqrt2) / 2; }

class BlackScholes final : public BuiltinKernel {
 public:
  BlackScholes(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "blackscholes"), n_(sizes.at("n")) {}

  void enqueue(Stream& stream) override {
    launch(stream, price_, cover(n_, kPerBlock, kThreads),
           Arguments{spot_.data(), strike_.data(), years_.data(), call_.data(), put_.data(),
                     kInterest, kVolatility});
  }

 private:
  static constexpr float kInterest = 0.03F;
  static constexpr float kVolatility = 0.25F;

  void check_samples() override {
    for (const std::size_t i : sample(n_)) {
      const double spot = spot_.at(i);
      const double years = years_.at(i);
      const double discounted = strike_.at(i) * std::exp(-kInterest * years);
      const double deviation = kVolatility * std::sqrt(years);
      const double d1 = std::log(spot / discounted) / deviation + deviation / 2;
      const double d2 = d1 - deviation;
      expect("call", i, call_.at(i), spot * normal_cdf(d1) - discounted * normal_cdf(d2), 2e-4);
      expect("put", i, put_.at(i), discounted * normal_cdf(-d2) - spot * normal_cdf(-d1), 2e-4);
    }
  }

  std::size_t n_;
  Function price_ = function("price_options");
  DeviceArray<float> spot_ = random<float>(n_, 10, 50);
  DeviceArray<float> strike_ = random<float>(n_, 10, 50);
  DeviceArray<float> years_ = random<float>(n_, 0.25, 5);
  DeviceArray<float> call_ = output<float>("call", n_, 0);
  DeviceArray<float> put_ = output<float>("put", n_, 0);
};

Demand demand(const Sizes& sizes) {
  const double n = real(sizes, "n");
  return {.flops = 56 * n, .dram_bytes = 20 * n, .memory_bytes = 28 * n};
}

}  // namespace

Builtin blackscholes_builtin() {
  return {"blackscholes",
          "blackscholes",
          "prices European calls and puts in FP32",
          {{"n", "options", 64 * kMi, kPerBlock, 8 * kGi, kPerBlock}},
          demand,
          set_up<BlackScholes>};
}

}  // namespace cowatt
