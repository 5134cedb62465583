#include "workloads/builtin/kmeans/kmeans.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::kmeans {

// |x - c|^2 = |x|^2 + (|c|^2 - 2 c.x), so a candidate costs one multiply-add per dimension.
extern "C" __global__ void __launch_bounds__(kThreads, 3) assign(Arguments args) {
  // Per centre: -2 c, then |c|^2.
  __shared__ double2 tile[kThreads][kDimensions / 2 + 1];
  const std::size_t first = first_item(kThreads, kPointsPerThread);
  double x[kPointsPerThread][kDimensions];
  double least[kPointsPerThread];
  unsigned nearest[kPointsPerThread] = {};
#pragma unroll
  for (unsigned p = 0; p < kPointsPerThread; ++p) {
    least[p] = 1e300;
#pragma unroll
    for (unsigned d = 0; d < kDimensions; ++d) {
      x[p][d] = __ldcs(args.points + d * args.point_count + first + p * kThreads);
    }
  }

  for (unsigned base = 0; base < args.centre_count; base += kThreads) {
    __syncthreads();
    double norm = 0;
#pragma unroll 2
    for (unsigned d = 0; d < kDimensions; d += 2) {
      const double* centre = args.centres + d * args.centre_count + base + threadIdx.x;
      const double even = centre[0];
      const double odd = centre[args.centre_count];
      norm += even * even + odd * odd;
      tile[threadIdx.x][d / 2] = {-2 * even, -2 * odd};
    }
    tile[threadIdx.x][kDimensions / 2].x = norm;
    __syncthreads();

#pragma unroll 2
    for (unsigned c = 0; c < kThreads; ++c) {
      double score[kPointsPerThread];
#pragma unroll
      for (unsigned p = 0; p < kPointsPerThread; ++p) {
        score[p] = tile[c][kDimensions / 2].x;
      }
#pragma unroll
      for (unsigned d = 0; d < kDimensions; d += 2) {
        const double2 weights = tile[c][d / 2];
#pragma unroll
        for (unsigned p = 0; p < kPointsPerThread; ++p) {
          score[p] = fma(weights.y, x[p][d + 1], fma(weights.x, x[p][d], score[p]));
        }
      }
#pragma unroll
      for (unsigned p = 0; p < kPointsPerThread; ++p) {
        if (score[p] < least[p]) {
          least[p] = score[p];
          nearest[p] = base + c;
        }
      }
    }
  }

#pragma unroll
  for (unsigned p = 0; p < kPointsPerThread; ++p) {
#pragma unroll
    for (unsigned d = 0; d < kDimensions; ++d) {
      least[p] = fma(x[p][d], x[p][d], least[p]);
    }
    args.nearest[first + p * kThreads] = nearest[p];
    args.squared_distance[first + p * kThreads] = least[p];
  }
}

}  // namespace cowatt::kmeans
