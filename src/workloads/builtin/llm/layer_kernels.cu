#include "workloads/builtin/llm/attention.cuh"
#include "workloads/builtin/llm/elementwise.cuh"
#include "workloads/builtin/llm/layer_kernels.hpp"

namespace cowatt::llm {

/// One block per token.
extern "C" __global__ void __launch_bounds__(kThreads) rms_norm(NormArguments args) {
  __shared__ float warp_sums[kThreads / 32];
  const unsigned groups = args.width / 8;
  const std::size_t row = std::size_t{blockIdx.x} * groups;
  float sum = 0;
#pragma unroll 2
  for (unsigned i = threadIdx.x; i < groups; i += kThreads) {
    const Eight values = load8(args.in, row + i);
    for (const float value : values.at) {
      sum += value * value;
    }
  }
  for (unsigned step = 16; step > 0; step /= 2) {
    sum += __shfl_xor_sync(~0U, sum, step);
  }
  if (threadIdx.x % 32 == 0) {
    warp_sums[threadIdx.x / 32] = sum;
  }
  __syncthreads();
  sum = 0;
  for (const float part : warp_sums) {
    sum += part;
  }
  const float scale = rsqrtf(sum / static_cast<float>(args.width) + kNormEpsilon);
#pragma unroll 2
  for (unsigned i = threadIdx.x; i < groups; i += kThreads) {
    Eight values = load8(args.in, row + i);
    const Eight gain = load8(args.gain, i);
    for (int j = 0; j < 8; ++j) {
      values.at[j] *= scale * gain.at[j];
    }
    store8(args.out, row + i, values);
  }
}

/// Tokens along x. Eight threads take a head; each turns eight pairs (d, d + kHeadWidth / 2).
extern "C" __global__ void __launch_bounds__(kThreads) rotate(RotateArguments args) {
  constexpr unsigned kGroups = kHeadWidth / 8;
  const unsigned head = (blockIdx.y * kThreads + threadIdx.x) / 8;
  const unsigned part = threadIdx.x % 8;
  const unsigned turned = args.heads + args.kv_heads;
  if (head >= turned + args.kv_heads) {
    return;
  }
  const std::size_t token = blockIdx.x;
  const unsigned position = args.context - args.tokens + blockIdx.x % args.tokens;
  const std::size_t from = (token * (turned + args.kv_heads) + head) * kGroups + part;
  Eight low = load8(args.qkv, from);
  Eight high = load8(args.qkv, from + kGroups / 2);
  if (head < turned) {
    const float* cosines = args.turns + position * kHeadWidth + part * 8;
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const float cosine = __ldg(cosines + j);
      const float sine = __ldg(cosines + kHeadWidth / 2 + j);
      const float first = low.at[j];
      low.at[j] = first * cosine - high.at[j] * sine;
      high.at[j] = first * sine + high.at[j] * cosine;
    }
  }
  void* array = args.queries;
  std::size_t row = token * args.heads + head;
  if (head >= args.heads) {
    array = head < turned ? args.keys : args.values;
    const unsigned kv_head = (head - args.heads) % args.kv_heads;
    row = (token / args.tokens * args.kv_heads + kv_head) * args.context + position;
  }
  store8(array, row * kGroups + part, low);
  store8(array, row * kGroups + part + kGroups / 2, high);
}

/// SwiGLU, with tokens along x.
extern "C" __global__ void __launch_bounds__(kThreads) gate(GateArguments args) {
  const unsigned groups = args.width / 8;
  const unsigned i = blockIdx.y * kThreads + threadIdx.x;
  if (i >= groups) {
    return;
  }
  const std::size_t row = std::size_t{blockIdx.x} * groups;
  Eight values = load8(args.gate_up, 2 * row + i);
  const Eight up = load8(args.gate_up, 2 * row + groups + i);
#pragma unroll
  for (int j = 0; j < 8; ++j) {
    values.at[j] = __fdividef(values.at[j], 1 + __expf(-values.at[j])) * up.at[j];
  }
  store8(args.out, row + i, values);
}

/// Causal attention over whole sequences. The grid is heads x tiles of queries x sequences.
extern "C" __global__ void __launch_bounds__(kPrefillThreads, 3)
    attend_prefill(AttentionArguments args) {
  // The last queries see the most keys, so they start first.
  const unsigned tile = gridDim.y - 1 - blockIdx.y;
  const unsigned position = tile * kPrefillTile + threadIdx.x / 32 * 16;
  const std::size_t sequence = blockIdx.z;
  const std::size_t stride = args.heads * kHeadWidth;
  const std::size_t own = (sequence * args.context + position) * stride + blockIdx.x * kHeadWidth;
  const unsigned kv_head = blockIdx.x / (args.heads / args.kv_heads);
  const std::size_t cache = (sequence * args.kv_heads + kv_head) * args.context * kHeadWidth;

  Attention<kPrefillThreads, kPrefillTile> attention(static_cast<const bf16*>(args.queries) + own,
                                                     stride, 16);
  attention.run(static_cast<const bf16*>(args.keys) + cache,
                static_cast<const bf16*>(args.values) + cache, tile + 1, position);
  bf16* out = static_cast<bf16*>(args.out) + own;
  attention.emit([&](unsigned row, unsigned column, float first, float second) {
    *reinterpret_cast<unsigned*>(out + row * stride + column) = pack(first, second);
  });
}

/// One new token against a chunk of its cache. The grid is chunks x key heads x sequences.
extern "C" __global__ void __launch_bounds__(32) attend_decode(AttentionArguments args) {
  const unsigned group = args.heads / args.kv_heads;
  const std::size_t kv_row = std::size_t{blockIdx.z} * args.kv_heads + blockIdx.y;
  const std::size_t cache = (kv_row * args.context + blockIdx.x * kDecodeChunk) * kHeadWidth;

  Attention<32, kDecodeTile> attention(
      static_cast<const bf16*>(args.queries) + kv_row * group * kHeadWidth, kHeadWidth, group);
  attention.run(static_cast<const bf16*>(args.keys) + cache,
                static_cast<const bf16*>(args.values) + cache, kDecodeChunk / kDecodeTile,
                kDecodeChunk);
  const auto write = [&](unsigned row, unsigned column, float first, float second) {
    if (row < group) {
      float* to = args.partial + ((kv_row * group + row) * gridDim.x + blockIdx.x) * kPartialWidth;
      *reinterpret_cast<float2*>(to + column) = {first, second};
    }
  };
  attention.emit(write);
  if (attention.column() == 0) {
#pragma unroll
    for (unsigned half = 0; half < 2; ++half) {
      write(attention.row(half), kHeadWidth, attention.log_weight(half),
            attention.log_weight(half));
    }
  }
}

/// Weighs the chunks of one head of one sequence together.
extern "C" __global__ void __launch_bounds__(kHeadWidth) merge_chunks(AttentionArguments args) {
  const unsigned chunks = args.context / kDecodeChunk;
  const float* partial = args.partial + std::size_t{blockIdx.x} * chunks * kPartialWidth;
  float peak = -1e30F;
  float total = 0;
  float sum = 0;
#pragma unroll 8
  for (unsigned chunk = 0; chunk < chunks; ++chunk) {
    const float log_weight = __ldg(partial + chunk * kPartialWidth + kHeadWidth);
    const float higher = fmaxf(peak, log_weight);
    const float fade = exp2f(peak - higher);
    const float weight = exp2f(log_weight - higher);
    total = total * fade + weight;
    sum = sum * fade + weight * __ldg(partial + chunk * kPartialWidth + threadIdx.x);
    peak = higher;
  }
  static_cast<bf16*>(args.out)[std::size_t{blockIdx.x} * kHeadWidth + threadIdx.x] =
      __float2bfloat16(sum / total);
}

}  // namespace cowatt::llm
