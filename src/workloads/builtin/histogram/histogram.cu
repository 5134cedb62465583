#include "workloads/builtin/histogram/histogram.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::histogram {

extern "C" __global__ void __launch_bounds__(kThreads, 3) count_bytes(Arguments args) {
  constexpr unsigned kVectorsPerThread = kBytesPerBlock / 16 / kThreads;
  constexpr unsigned kInFlight = 4;
  // Each lane has its own column, and so its own bank: increments never conflict within a warp.
  __shared__ unsigned bins[kBins][32];
  const unsigned lane = threadIdx.x % 32;
  for (unsigned bin = threadIdx.x / 32; bin < kBins; bin += kThreads / 32) {
    bins[bin][lane] = 0;
  }
  __syncthreads();

  const uint4* input =
      reinterpret_cast<const uint4*>(args.bytes) + first_item(kThreads, kVectorsPerThread);
  for (unsigned i = 0; i < kVectorsPerThread; i += kInFlight) {
    uint4 loaded[kInFlight];
#pragma unroll
    for (unsigned j = 0; j < kInFlight; ++j) {
      loaded[j] = __ldcs(input + (i + j) * kThreads);
    }
#pragma unroll
    for (const uint4& vector : loaded) {
      const unsigned words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
      for (unsigned k = 0; k < 16; ++k) {
        atomicAdd(&bins[__byte_perm(words[k / 4], 0, 0x4440 + k % 4)][lane], 1);
      }
    }
  }
  __syncthreads();

  if (threadIdx.x < kBins) {
    unsigned sum = 0;
    for (unsigned column = 0; column < 32; ++column) {
      sum += bins[threadIdx.x][(column + lane) % 32];
    }
    atomicAdd(args.counts + threadIdx.x, sum);
  }
}

}  // namespace cowatt::histogram
