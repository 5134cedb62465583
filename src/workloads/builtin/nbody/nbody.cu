#include "workloads/builtin/nbody/nbody.hpp"

namespace cowatt::nbody {
namespace {

/// The argument is never subnormal, which spares `rsqrtf` its scaling.
__device__ float inverse_root(float x) {
  float y;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads) attract(Arguments args) {
  __shared__ float4 tile[kTile];
  const auto* bodies = reinterpret_cast<const float4*>(args.bodies);
  const unsigned first = blockIdx.x * kTile + threadIdx.x;
  float4 own[kBodiesPerThread];
  float4 sum[kBodiesPerThread] = {};
#pragma unroll
  for (unsigned i = 0; i < kBodiesPerThread; ++i) {
    own[i] = bodies[first + i * kThreads];
  }
  for (unsigned base = blockIdx.y * kTile; base < args.count; base += args.slices * kTile) {
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < kBodiesPerThread; ++i) {
      tile[threadIdx.x + i * kThreads] = bodies[base + threadIdx.x + i * kThreads];
    }
    __syncthreads();
#pragma unroll 8
    for (unsigned j = 0; j < kTile; ++j) {
      const float4 other = tile[j];
#pragma unroll
      for (unsigned i = 0; i < kBodiesPerThread; ++i) {
        const float dx = other.x - own[i].x;
        const float dy = other.y - own[i].y;
        const float dz = other.z - own[i].z;
        const float r = inverse_root(fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, kSofteningSquared))));
        const float pull = (other.w * r) * (r * r);
        sum[i].x = fmaf(dx, pull, sum[i].x);
        sum[i].y = fmaf(dy, pull, sum[i].y);
        sum[i].z = fmaf(dz, pull, sum[i].z);
      }
    }
  }
#pragma unroll
  for (unsigned i = 0; i < kBodiesPerThread; ++i) {
    reinterpret_cast<float4*>(args.partial)[blockIdx.y * args.count + first + i * kThreads] =
        sum[i];
  }
}

extern "C" __global__ void __launch_bounds__(kTile) add_slices(Arguments args) {
  const unsigned i = blockIdx.x * kTile + threadIdx.x;
  float sum = 0;
#pragma unroll 8
  for (unsigned slice = 0; slice < args.slices; ++slice) {
    sum += args.partial[slice * args.count * 4 + i];
  }
  args.acceleration[i] = sum / static_cast<float>(args.count);
}

}  // namespace cowatt::nbody
