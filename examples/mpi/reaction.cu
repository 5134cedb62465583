// Reaction and diffusion on a ring of slabs, one for each MPI rank. In every step a rank works out
// the reaction on its CPU, trades borders with its neighbours, and has the GPU do the diffusion.
//
//   make && mpirun -n 4 bin/reaction [--steps N]

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

constexpr int kColumns = 2048;
constexpr int kOwnRows = 1024;
/// Each sweep spoils one more row from the edge, so this many are borrowed from each neighbour.
constexpr int kSweeps = 128;
constexpr int kRows = kOwnRows + 2 * kSweeps;
constexpr int kOwnCells = kOwnRows * kColumns;
constexpr int kBorderCells = kSweeps * kColumns;
constexpr std::size_t kSlabBytes = sizeof(float) * kRows * kColumns;

__global__ void diffuse(const float* __restrict__ now, float* __restrict__ next) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const auto at = [&](int column, int row) {
    return now[min(max(row, 0), kRows - 1) * kColumns + (column + kColumns) % kColumns];
  };
  next[y * kColumns + x] =
      0.2F * (at(x, y) + at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1));
}

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

void trade_borders(float* own, int rank, int ranks) {
  const int above = (rank + ranks - 1) % ranks;
  const int below = (rank + 1) % ranks;
  MPI_Sendrecv(own, kBorderCells, MPI_FLOAT, above, 0, own + kOwnCells, kBorderCells, MPI_FLOAT,
               below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(own + kOwnCells - kBorderCells, kBorderCells, MPI_FLOAT, below, 1,
               own - kBorderCells, kBorderCells, MPI_FLOAT, above, 1, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool steps_given = argc == 3 && std::strcmp(argv[1], "--steps") == 0;
  const int steps = steps_given ? std::atoi(argv[2]) : 800;
  if (steps < 1 || (argc > 1 && !steps_given)) {
    if (rank == 0) {
      std::fprintf(stderr, "usage: mpirun -n RANKS %s [--steps N]\n", argv[0]);
    }
    MPI_Finalize();
    return 2;
  }

  int gpus = 0;
  check(cudaGetDeviceCount(&gpus));
  check(cudaSetDevice(rank % std::max(gpus, 1)));
  float* slab = nullptr;
  float* now = nullptr;
  float* next = nullptr;
  check(cudaMallocHost(&slab, kSlabBytes));
  check(cudaMalloc(&now, kSlabBytes));
  check(cudaMalloc(&next, kSlabBytes));
  float* own = slab + kBorderCells;
  for (int cell = 0; cell < kOwnCells; ++cell) {
    const float wave = std::sin(2e-3F * static_cast<float>(rank * kOwnRows + cell / kColumns)) *
                       std::sin(3e-3F * static_cast<float>(cell % kColumns));
    own[cell] = 0.01F + 0.2F * wave * wave;
  }

  const dim3 block(128, 4);
  const dim3 grid(kColumns / block.x, kRows / block.y);
  for (int step = 1; step <= steps; ++step) {
    std::transform(own, own + kOwnCells, own, [](float u) { return u + 2e-3F * u * (1 - u); });
    trade_borders(own, rank, ranks);
    check(cudaMemcpy(now, slab, kSlabBytes, cudaMemcpyHostToDevice));
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      diffuse<<<grid, block>>>(now, next);
      std::swap(now, next);
    }
    check(cudaGetLastError());
    check(cudaMemcpy(own, now + kBorderCells, sizeof(float) * kOwnCells, cudaMemcpyDeviceToHost));
    if (rank == 0 && step % std::max(1, steps / 50) == 0) {
      std::printf("step %d\n", step);
      std::fflush(stdout);
    }
  }

  const double mean = std::accumulate(own, own + kOwnCells, 0.0) / kOwnCells;
  double sum = 0;
  MPI_Reduce(&mean, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    std::printf("result %.9g\n", sum / ranks);
  }
  MPI_Finalize();
}
