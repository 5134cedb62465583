#include "workloads/builtin/stencil/stencil.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::stencil {
namespace {

__device__ float blend(float centre, float west, float east, float north, float south) {
  return kCentreWeight * centre + kNeighbourWeight * ((west + east) + (north + south));
}

}  // namespace

// A thread keeps a strip of four columns in registers. Side neighbours come from the next lanes,
// and only the two ends of a warp read them from memory.
extern "C" __global__ void __launch_bounds__(kThreadsAcross* kThreadsDown) diffuse(Arguments args) {
  const unsigned x = blockIdx.x * kTileWidth + threadIdx.x * 4;
  const unsigned top = blockIdx.y * kTileHeight + threadIdx.y * kRowsPerThread;
  const unsigned lane = threadIdx.x % 32;
  const std::size_t width = args.width;

  float4 rows[kRowsPerThread + 2];
#pragma unroll
  for (unsigned r = 0; r < kRowsPerThread + 2; ++r) {
    const unsigned y = min(max(top + r, 1U) - 1, args.height - 1);
    rows[r] = __ldg(reinterpret_cast<const float4*>(args.in + y * width + x));
  }
  const unsigned outer_x = lane == 0 ? max(x, 1U) - 1 : min(x + 4, args.width - 1);
  float outer[kRowsPerThread] = {};
  if (lane == 0 || lane == 31) {
#pragma unroll
    for (unsigned r = 0; r < kRowsPerThread; ++r) {
      outer[r] = __ldg(args.in + (top + r) * width + outer_x);
    }
  }

#pragma unroll
  for (unsigned r = 0; r < kRowsPerThread; ++r) {
    const float4 north = rows[r];
    const float4 here = rows[r + 1];
    const float4 south = rows[r + 2];
    const float from_west = __shfl_up_sync(~0U, here.w, 1);
    const float from_east = __shfl_down_sync(~0U, here.x, 1);
    store4(args.out, ((top + r) * width + x) / 4,
           {blend(here.x, lane == 0 ? outer[r] : from_west, here.y, north.x, south.x),
            blend(here.y, here.x, here.z, north.y, south.y),
            blend(here.z, here.y, here.w, north.z, south.z),
            blend(here.w, here.z, lane == 31 ? outer[r] : from_east, north.w, south.w)});
  }
}

}  // namespace cowatt::stencil
