#pragma once

#include <cuda_bf16.h>

#include <cstddef>

namespace cowatt::llm {

__device__ inline unsigned pack(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return *reinterpret_cast<const unsigned*>(&pair);
}

/// Eight bf16 values, widened.
struct Eight {
  float at[8];
};

/// `index` counts groups of eight.
__device__ inline Eight load8(const void* array, std::size_t index) {
  const uint4 raw = __ldg(static_cast<const uint4*>(array) + index);
  const unsigned words[] = {raw.x, raw.y, raw.z, raw.w};
  Eight values;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    values.at[2 * i] = __uint_as_float(words[i] << 16);
    values.at[2 * i + 1] = __uint_as_float(words[i] & 0xffff0000U);
  }
  return values;
}

__device__ inline void store8(void* array, std::size_t index, const Eight& v) {
  static_cast<uint4*>(array)[index] = {pack(v.at[0], v.at[1]), pack(v.at[2], v.at[3]),
                                       pack(v.at[4], v.at[5]), pack(v.at[6], v.at[7])};
}

}  // namespace cowatt::llm
