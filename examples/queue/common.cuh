// What the CUDA programs here share: their one option, error checks, arrays and progress lines.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
    std::exit(1);
  }
}

inline int steps_from(int argc, char** argv, int default_steps) {
  if (argc == 1) {
    return default_steps;
  }
  if (argc != 3 || std::strcmp(argv[1], "--steps") != 0 || std::atoi(argv[2]) < 1) {
    std::fprintf(stderr, "usage: %s [--steps N]    default: %d\n", argv[0], default_steps);
    std::exit(2);
  }
  return std::atoi(argv[2]);
}

/// Prints about fifty of the steps, which count from 1, once they are done.
inline void progress(int step, int steps) {
  check(cudaGetLastError());
  if (step % std::max(1, steps / 50) == 0) {
    check(cudaDeviceSynchronize());
    std::printf("step %d\n", step);
    std::fflush(stdout);
  }
}

/// Zeroed GPU memory that lasts as long as the program.
template <typename T>
T* gpu_array(std::size_t count) {
  T* array = nullptr;
  check(cudaMalloc(&array, count * sizeof(T)));
  check(cudaMemset(array, 0, count * sizeof(T)));
  return array;
}

template <typename T>
std::vector<T> to_host(const T* array, std::size_t count) {
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}

/// A number in (0, 1] from a PCG generator.
__host__ __device__ inline float uniform(unsigned long long& state) {
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  const auto mixed = static_cast<unsigned>(((state >> 18) ^ state) >> 27);
  const auto turn = static_cast<unsigned>(state >> 59);
  const unsigned bits = (mixed >> turn) | (mixed << (-turn & 31));
  return static_cast<float>((bits >> 8) + 1) * 0x1p-24F;
}
