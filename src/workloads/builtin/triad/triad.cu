#include "workloads/builtin/triad/triad.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::triad {

extern "C" __global__ void __launch_bounds__(kThreads) stream_triad(Arguments args) {
  const std::size_t first = first_item(kThreads, kVectorsPerThread);
  float4 b[kVectorsPerThread];
  float4 c[kVectorsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kVectorsPerThread; ++i) {
    b[i] = load4(args.b, first + i * kThreads);
    c[i] = load4(args.c, first + i * kThreads);
  }
  const float s = args.scale;
#pragma unroll
  for (unsigned i = 0; i < kVectorsPerThread; ++i) {
    store4(args.a, first + i * kThreads,
           {b[i].x + s * c[i].x, b[i].y + s * c[i].y, b[i].z + s * c[i].z, b[i].w + s * c[i].w});
  }
}

}  // namespace cowatt::triad
