// RMS normalisation of bf16 rows, as between the layers of a language model:
// out = in / sqrt(mean(in^2) + epsilon) * weight. One block handles one row.
#include <cuda_bf16.h>

constexpr int kWarp = 32;
constexpr int kPairs = 4;

// Eight values, moved by one 16-byte access.
union Pack {
  uint4 bits;
  __nv_bfloat162 pairs[kPairs];

  __device__ Pack() {}
};

template <int kThreads>
__device__ float block_sum(float value) {
  __shared__ float partial[kThreads / kWarp];
  for (int step = kWarp / 2; step > 0; step /= 2) {
    value += __shfl_xor_sync(0xffffffff, value, step);
  }
  if (threadIdx.x % kWarp == 0) {
    partial[threadIdx.x / kWarp] = value;
  }
  __syncthreads();
  float sum = 0;
  for (const float part : partial) {
    sum += part;
  }
  return sum;
}

// The row stays in registers between the two passes, so it is read from memory once.
template <int kWidth, int kThreads>
__global__ void __launch_bounds__(kThreads)
    rmsnorm(uint4* __restrict__ out, const uint4* __restrict__ in, const uint4* __restrict__ weight,
            float epsilon) {
  constexpr int kPacks = kWidth / (2 * kPairs * kThreads);
  static_assert(kPacks * 2 * kPairs * kThreads == kWidth && kThreads % kWarp == 0);
  const size_t first = size_t{blockIdx.x} * kPacks * kThreads + threadIdx.x;

  Pack row[kPacks];
#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    row[i].bits = in[first + i * kThreads];
  }
  float squares = 0;
#pragma unroll
  for (int i = 0; i < kPacks * kPairs; ++i) {
    const float2 x = __bfloat1622float2(row[i / kPairs].pairs[i % kPairs]);
    squares += x.x * x.x + x.y * x.y;
  }
  const float scale = rsqrtf(block_sum<kThreads>(squares) / kWidth + epsilon);

#pragma unroll
  for (int i = 0; i < kPacks; ++i) {
    Pack gains;
    gains.bits = weight[threadIdx.x + i * kThreads];
#pragma unroll
    for (int j = 0; j < kPairs; ++j) {
      const float2 x = __bfloat1622float2(row[i].pairs[j]);
      const float2 gain = __bfloat1622float2(gains.pairs[j]);
      row[i].pairs[j] = __floats2bfloat162_rn(x.x * scale * gain.x, x.y * scale * gain.y);
    }
    out[first + i * kThreads] = row[i].bits;
  }
}

// The definition, written plainly and in double precision. It runs once.
template <int kWidth>
__global__ void rmsnorm_reference(__nv_bfloat16* out, const __nv_bfloat16* in,
                                  const __nv_bfloat16* weight, float epsilon) {
  __shared__ double scale;
  const size_t first = size_t{blockIdx.x} * kWidth;
  if (threadIdx.x == 0) {
    double squares = 0;
    for (int i = 0; i < kWidth; ++i) {
      const double x = __bfloat162float(in[first + i]);
      squares += x * x;
    }
    scale = 1 / sqrt(squares / kWidth + epsilon);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kWidth; i += blockDim.x) {
    out[first + i] =
        __double2bfloat16(__bfloat162float(in[first + i]) * scale * __bfloat162float(weight[i]));
  }
}
