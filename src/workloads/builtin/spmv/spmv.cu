#include "workloads/builtin/spmv/spmv.hpp"
#include "workloads/builtin/vectors.cuh"

namespace cowatt::spmv {
namespace {

__device__ std::size_t first_entry(std::size_t row) {
  return row / kSlice * kSlice * kEntriesPerRow + row % kSlice;
}

}  // namespace

/// Links each cell of a periodic cube to itself and its 26 neighbours.
extern "C" __global__ void link_neighbours(Arguments args) {
  const auto row = static_cast<unsigned>(first_item(kThreads, 1));
  const unsigned n = args.edge;
  for (unsigned e = 0; e < kEntriesPerRow; ++e) {
    const unsigned x = (row % n + n + e % 3 - 1) % n;
    const unsigned y = (row / n % n + n + e / 3 % 3 - 1) % n;
    const unsigned z = (row / n / n + n + e / 9 - 1) % n;
    args.columns[first_entry(row) + e * kSlice] = (z * n + y) * n + x;
  }
}

extern "C" __global__ void __launch_bounds__(kThreads, 4) multiply(Arguments args) {
  const std::size_t row = first_item(kThreads, 1);
  const std::size_t first = first_entry(row);
  unsigned columns[kEntriesPerRow];
  double values[kEntriesPerRow];
#pragma unroll
  for (unsigned e = 0; e < kEntriesPerRow; ++e) {
    columns[e] = __ldcs(args.columns + first + e * kSlice);
  }
#pragma unroll
  for (unsigned e = 0; e < kEntriesPerRow; ++e) {
    values[e] = __ldcs(args.values + first + e * kSlice);
  }
  double sum = 0;
#pragma unroll
  for (unsigned e = 0; e < kEntriesPerRow; ++e) {
    sum = fma(values[e], __ldg(args.x + columns[e]), sum);
  }
  args.y[row] = sum;
}

}  // namespace cowatt::spmv
