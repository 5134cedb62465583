#pragma once

#include <cstddef>

// Sixteen-byte accesses, which the memory-bound kernels need to keep enough bytes in flight.

namespace cowatt {

/// Reads the `index`-th group of four from an array that is read once.
__device__ inline float4 load4(const float* array, std::size_t index) {
  return __ldcs(reinterpret_cast<const float4*>(array) + index);
}

__device__ inline void store4(float* array, std::size_t index, float4 value) {
  __stcs(reinterpret_cast<float4*>(array) + index, value);
}

/// The first of the `per_thread` items of this thread; the others follow at steps of `threads`.
__device__ inline std::size_t first_item(unsigned threads, unsigned per_thread) {
  return std::size_t{blockIdx.x} * threads * per_thread + threadIdx.x;
}

}  // namespace cowatt
