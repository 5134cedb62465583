#include "workloads/builtin/embedding/embedding.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::embedding {

// A block sums one bag. Teams of threads as wide as a row each take a share of its rows.
extern "C" __global__ void __launch_bounds__(kThreads, 5) sum_bags(Arguments args) {
  constexpr unsigned kTeam = kWidth / 4;
  constexpr unsigned kTeams = kThreads / kTeam;
  static_assert(kThreads == kWidth);
  __shared__ unsigned rows[kRowsPerBag];
  __shared__ float4 shares[kTeams][kTeam];
  const std::size_t own = first_item(kThreads, 1);
  rows[threadIdx.x] = __ldcs(args.rows + own);
  __syncthreads();

  const unsigned team = threadIdx.x / kTeam;
  const float4* column = reinterpret_cast<const float4*>(args.table) + threadIdx.x % kTeam;
  float4 sum = {};
#pragma unroll 8
  for (unsigned i = 0; i < kRowsPerBag / kTeams; ++i) {
    const float4 value = __ldcg(column + rows[team * (kRowsPerBag / kTeams) + i] * kTeam);
    sum = {sum.x + value.x, sum.y + value.y, sum.z + value.z, sum.w + value.w};
  }
  shares[team][threadIdx.x % kTeam] = sum;
  __syncthreads();

  float total = 0;
#pragma unroll
  for (unsigned i = 0; i < kTeams; ++i) {
    total += reinterpret_cast<const float*>(shares[i])[threadIdx.x];
  }
  __stcs(args.sums + own, total);
}

}  // namespace cowatt::embedding
