// Lets heat spread over a plate of 8192 by 8192 cells with cold edges. It is bound by memory.

#include <numeric>
#include <utility>

#include "common.cuh"

constexpr int kSide = 8192;
constexpr std::size_t kCells = std::size_t{kSide} * kSide;

__device__ bool inside(int x, int y) { return x > 0 && y > 0 && x < kSide - 1 && y < kSide - 1; }

__global__ void warm(float* plate) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  plate[y * kSide + x] = inside(x, y) && (x / 512 + y / 512) % 2 == 0 ? 100 : 0;
}

__global__ void spread(const float* __restrict__ now, float* __restrict__ next) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (inside(x, y)) {
    const int at = y * kSide + x;
    next[at] = 0.2F * (now[at] + now[at - 1] + now[at + 1] + now[at - kSide] + now[at + kSide]);
  }
}

int main(int argc, char** argv) {
  const int steps = steps_from(argc, argv, 14000);
  float* now = gpu_array<float>(kCells);
  float* next = gpu_array<float>(kCells);
  const dim3 block(128, 4);
  const dim3 grid(kSide / block.x, kSide / block.y);
  warm<<<grid, block>>>(now);
  for (int step = 1; step <= steps; ++step) {
    spread<<<grid, block>>>(now, next);
    std::swap(now, next);
    progress(step, steps);
  }
  const std::vector<float> plate = to_host(now, kCells);
  std::printf("result %.9g\n", std::accumulate(plate.begin(), plate.end(), 0.0) / kCells);
}
