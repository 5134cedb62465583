#include "workloads/builtin/blackscholes/blackscholes.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::blackscholes {
namespace {

// The special-function unit's instructions as they are; no argument here is subnormal.
#define COWATT_APPROXIMATE(name, instruction)                      \
  __device__ float name(float x) {                                 \
    float y;                                                       \
    asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); \
    return y;                                                      \
  }
COWATT_APPROXIMATE(inverse, "rcp")
COWATT_APPROXIMATE(inverse_root, "rsqrt")
COWATT_APPROXIMATE(power_of_two, "ex2")
COWATT_APPROXIMATE(logarithm_two, "lg2")

constexpr float kLog2E = 1.44269504F;

/// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
__device__ float normal_cdf(float d) {
  const float t = inverse(1 + 0.2316419F * fabsf(d));
  const float series =
      t * (0.31938153F +
           t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
  const float tail = 0.39894228F * power_of_two(-0.5F * kLog2E * d * d) * series;
  return d > 0 ? 1 - tail : tail;
}

__device__ void price(const Arguments& args, float spot, float strike, float years, float& call,
                      float& put) {
  const float per_deviation = inverse_root(args.volatility * args.volatility * years);
  const float variance = args.volatility * args.volatility * years;
  const float growth = args.interest * years;
  const float d1 =
      (logarithm_two(spot * inverse(strike)) * (1 / kLog2E) + growth + 0.5F * variance) *
      per_deviation;
  const float discounted = strike * power_of_two(-kLog2E * growth);
  call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - variance * per_deviation);
  put = call - spot + discounted;
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads) price_options(Arguments args) {
  const std::size_t first = first_item(kThreads, kVectorsPerThread);
  float4 spot[kVectorsPerThread];
  float4 strike[kVectorsPerThread];
  float4 years[kVectorsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kVectorsPerThread; ++i) {
    spot[i] = load4(args.spot, first + i * kThreads);
    strike[i] = load4(args.strike, first + i * kThreads);
    years[i] = load4(args.years, first + i * kThreads);
  }
#pragma unroll
  for (unsigned i = 0; i < kVectorsPerThread; ++i) {
    float4 call;
    float4 put;
    price(args, spot[i].x, strike[i].x, years[i].x, call.x, put.x);
    price(args, spot[i].y, strike[i].y, years[i].y, call.y, put.y);
    price(args, spot[i].z, strike[i].z, years[i].z, call.z, put.z);
    price(args, spot[i].w, strike[i].w, years[i].w, call.w, put.w);
    store4(args.call, first + i * kThreads, call);
    store4(args.put, first + i * kThreads, put);
  }
}

}  // namespace cowatt::blackscholes
