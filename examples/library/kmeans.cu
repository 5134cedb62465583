// The assignment step of k-means as a cowatt workload: it labels each point with its nearest
// centre. To build and study it, from this folder:
//
//   nvcc -O3 -arch=native -shared -Xcompiler -fPIC -I ../../include -o libkmeans.so kmeans.cu
//   cowatt study libkmeans.so triad
#include <cowatt/workload.h>

#include <algorithm>
#include <cfloat>
#include <cstdio>
#include <new>

namespace {

constexpr int kDimensions = 32;
constexpr int kCentres = 256;
constexpr int kThreads = 128;
constexpr int kPointsPerThread = 4;
constexpr int kTile = kThreads * kPointsPerThread;
constexpr int kBlocksPerSm = 3;

// Points are stored one dimension after another, centres one centre after another.
struct Problem {
  int count;
  float* points;
  float* centres;
  int* labels;
  // Each point's squared distance to its nearest centre, by the plain method.
  float* least;
  unsigned* wrong;
};

// The nearest centre c has the largest p.c - |c|^2 / 2. A thread keeps several points in registers,
// so that each value read from shared memory feeds several multiply-adds.
__global__ void __launch_bounds__(kThreads, kBlocksPerSm) assign(Problem problem) {
  __shared__ __align__(16) float centres[kCentres][kDimensions];
  __shared__ float offsets[kCentres];
  for (int i = threadIdx.x; i < kCentres * kDimensions; i += kThreads) {
    centres[i / kDimensions][i % kDimensions] = problem.centres[i];
  }
  __syncthreads();
  for (int c = threadIdx.x; c < kCentres; c += kThreads) {
    float squares = 0;
    for (int d = 0; d < kDimensions; ++d) {
      const float x = centres[c][(c + d) % kDimensions];  // Staggered, to avoid bank conflicts.
      squares += x * x;
    }
    offsets[c] = -squares / 2;
  }
  __syncthreads();

  for (int first = blockIdx.x * kTile + threadIdx.x; first < problem.count;
       first += gridDim.x * kTile) {
    float points[kPointsPerThread][kDimensions];
    float best[kPointsPerThread];
    int labels[kPointsPerThread];
#pragma unroll
    for (int p = 0; p < kPointsPerThread; ++p) {
      best[p] = -FLT_MAX;
      labels[p] = 0;
#pragma unroll
      for (int d = 0; d < kDimensions; ++d) {
        points[p][d] = problem.points[d * problem.count + first + p * kThreads];
      }
    }
#pragma unroll 2
    for (int c = 0; c < kCentres; ++c) {
#pragma unroll
      for (int p = 0; p < kPointsPerThread; ++p) {
        float score = offsets[c];
#pragma unroll
        for (int d = 0; d < kDimensions; ++d) {
          score += points[p][d] * centres[c][d];
        }
        if (score > best[p]) {
          best[p] = score;
          labels[p] = c;
        }
      }
    }
#pragma unroll
    for (int p = 0; p < kPointsPerThread; ++p) {
      problem.labels[first + p * kThreads] = labels[p];
    }
  }
}

// The other kernels set up and check, with one thread for each element.

__global__ void fill(float* values, unsigned seed) {
  const unsigned i = blockIdx.x * kThreads + threadIdx.x;
  unsigned long long bits = static_cast<unsigned long long>(seed) << 32 | i;
  for (int round = 0; round < 3; ++round) {
    bits = (bits ^ (bits >> 31)) * 0x9e3779b97f4a7c15;
  }
  values[i] = static_cast<float>(bits >> 40) * 0x1p-23F - 1;
}

__device__ float squared_distance(const Problem& problem, int point, int centre) {
  float sum = 0;
  for (int d = 0; d < kDimensions; ++d) {
    const float gap =
        problem.points[d * problem.count + point] - problem.centres[centre * kDimensions + d];
    sum += gap * gap;
  }
  return sum;
}

__global__ void find_least(Problem problem) {
  const int point = blockIdx.x * kThreads + threadIdx.x;
  float least = FLT_MAX;
  for (int c = 0; c < kCentres; ++c) {
    least = fminf(least, squared_distance(problem, point, c));
  }
  problem.least[point] = least;
}

// Rounding may settle a near tie either way, so a label is judged by its distance.
__global__ void count_wrong(Problem problem) {
  const int point = blockIdx.x * kThreads + threadIdx.x;
  const int label = problem.labels[point];
  if (label < 0 || label >= kCentres ||
      squared_distance(problem, point, label) > problem.least[point] + 1e-3F) {
    atomicAdd(problem.wrong, 1);
  }
}

// The interface.

// The number of points, or 0 if the options are bad. The limit keeps indices within an int.
int parse_count(const char* options) {
  int count = 1 << 20;
  char extra = 0;
  if (*options != '\0' && std::sscanf(options, "points=%9d%c", &count, &extra) != 1) {
    return 0;
  }
  return count > 0 && count <= 1 << 25 && count % kTile == 0 ? count : 0;
}

// Why a CUDA call failed since the previous look, or NULL if none did.
const char* last_problem() {
  const cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const char* describe(const char* options, cowatt_description* description) {
  const double count = parse_count(options);
  if (count == 0) {
    return "expected points=N, where N is a multiple of 512 up to 33554432";
  }
  description->name = "my-kmeans";
  description->flops = 2 * count * kCentres * kDimensions;
  description->pipe = COWATT_PIPE_FP32;
  description->dram_bytes = count * (kDimensions * sizeof(float) + sizeof(int));
  description->memory_bytes = description->dram_bytes + count * sizeof(float);
  return nullptr;
}

void destroy(void* state) {
  const auto* problem = static_cast<Problem*>(state);
  cudaFree(problem->points);
  cudaFree(problem->centres);
  cudaFree(problem->labels);
  cudaFree(problem->least);
  cudaFree(problem->wrong);
  delete problem;
}

const char* create(const char* options, void* stream, void** state) {
  const int count = parse_count(options);
  auto* problem = new (std::nothrow) Problem{count};
  if (problem == nullptr) {
    return "out of host memory";
  }
  cudaMalloc(&problem->points, sizeof(float) * count * kDimensions);
  cudaMalloc(&problem->centres, sizeof(float) * kCentres * kDimensions);
  cudaMalloc(&problem->labels, sizeof(int) * count);
  cudaMalloc(&problem->least, sizeof(float) * count);
  cudaMalloc(&problem->wrong, sizeof(unsigned));
  const char* failure = last_problem();
  if (failure == nullptr) {
    const auto queue = static_cast<cudaStream_t>(stream);
    fill<<<count / kThreads * kDimensions, kThreads, 0, queue>>>(problem->points, 1);
    fill<<<kCentres / kThreads * kDimensions, kThreads, 0, queue>>>(problem->centres, 2);
    find_least<<<count / kThreads, kThreads, 0, queue>>>(*problem);
    failure = last_problem();
  }
  if (failure != nullptr) {
    destroy(problem);
    return failure;
  }
  *state = problem;
  return nullptr;
}

// The grid follows the partition: as many blocks as fit on its SMs at once.
const char* enqueue(void* state, void* stream, int sms) {
  const auto& problem = *static_cast<Problem*>(state);
  const int blocks = std::min(sms * kBlocksPerSm, problem.count / kTile);
  assign<<<blocks, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(problem);
  return last_problem();
}

const char* reset(void* state, void* stream) {
  const auto& problem = *static_cast<Problem*>(state);
  cudaMemsetAsync(problem.labels, 0xff, sizeof(int) * problem.count,
                  static_cast<cudaStream_t>(stream));
  return last_problem();
}

const char* check(void* state, void* stream) {
  const auto& problem = *static_cast<Problem*>(state);
  const auto queue = static_cast<cudaStream_t>(stream);
  unsigned wrong = 0;
  cudaMemsetAsync(problem.wrong, 0, sizeof wrong, queue);
  count_wrong<<<problem.count / kThreads, kThreads, 0, queue>>>(problem);
  cudaMemcpyAsync(&wrong, problem.wrong, sizeof wrong, cudaMemcpyDeviceToHost, queue);
  cudaStreamSynchronize(queue);
  if (const char* failure = last_problem()) {
    return failure;
  }
  thread_local char text[80];
  std::snprintf(text, sizeof text, "%u of %d points are not labelled with their nearest centre",
                wrong, problem.count);
  return wrong == 0 ? nullptr : text;
}

}  // namespace

const cowatt_workload* cowatt_workload_entry() {
  static const cowatt_workload calls{
      COWATT_WORKLOAD_VERSION, describe, create, enqueue, reset, check, destroy};
  return &calls;
}
