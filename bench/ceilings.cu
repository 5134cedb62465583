// Kernels that do nothing but load one unit to its limit.

#include "ceilings.hpp"

namespace cowatt::bench {
namespace {

template <typename Real>
__device__ void multiply_add(const CeilingArguments& args) {
  constexpr unsigned kChains = 8;
  const auto factor = static_cast<Real>(static_cast<const float*>(args.in)[0]);
  Real chains[kChains];
  for (unsigned c = 0; c < kChains; ++c) {
    chains[c] = static_cast<Real>(threadIdx.x + c);
  }
#pragma unroll 32
  for (unsigned i = 0; i < kFmasPerThread / kChains; ++i) {
    for (Real& chain : chains) {
      chain = fma(chain, factor, Real{0.5});
    }
  }
  Real sum = 0;
  for (const Real chain : chains) {
    sum += chain;
  }
  static_cast<float*>(args.out)[blockIdx.x * kCeilingThreads + threadIdx.x] =
      static_cast<float>(sum);
}

}  // namespace

extern "C" __global__ void fma_fp32(CeilingArguments args) { multiply_add<float>(args); }
extern "C" __global__ void fma_fp64(CeilingArguments args) { multiply_add<double>(args); }

extern "C" __global__ void __launch_bounds__(kCeilingThreads, 5)
    read_cached(CeilingArguments args) {
  const unsigned first = blockIdx.x * kCeilingThreads * kReadsPerThread + threadIdx.x;
  float sum = 0;
#pragma unroll 8
  for (unsigned i = 0; i < kReadsPerThread; ++i) {
    const float4 value = __ldcg(static_cast<const float4*>(args.in) +
                                ((first + i * kCeilingThreads) & (args.vectors - 1)));
    sum += value.x + value.y + value.z + value.w;
  }
  static_cast<float*>(args.out)[blockIdx.x * kCeilingThreads + threadIdx.x] = sum;
}

}  // namespace cowatt::bench
