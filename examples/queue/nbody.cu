// Lets a cloud of 131,072 stars collapse under the pull of every pair. It is bound by arithmetic.

#include <utility>

#include "common.cuh"

constexpr int kStars = 1 << 17;
constexpr int kTile = 256;
constexpr float kSoftening = 1e-3F;
constexpr float kTimeStep = 1e-3F;

/// A position's w is the star's mass.
__global__ void advance(const float4* now, float4* next, float3* velocities) {
  __shared__ float4 tile[kTile];
  const int star = blockIdx.x * kTile + threadIdx.x;
  const float4 own = now[star];
  float3 pull{};
  for (int first = 0; first < kStars; first += kTile) {
    tile[threadIdx.x] = now[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (const float4& other : tile) {
      const float3 to{other.x - own.x, other.y - own.y, other.z - own.z};
      const float nearness = rsqrtf(kSoftening + to.x * to.x + to.y * to.y + to.z * to.z);
      const float strength = other.w * nearness * nearness * nearness;
      pull = {pull.x + strength * to.x, pull.y + strength * to.y, pull.z + strength * to.z};
    }
    __syncthreads();
  }
  float3& v = velocities[star];
  v = {v.x + kTimeStep * pull.x, v.y + kTimeStep * pull.y, v.z + kTimeStep * pull.z};
  next[star] = {own.x + kTimeStep * v.x, own.y + kTimeStep * v.y, own.z + kTimeStep * v.z, own.w};
}

int main(int argc, char** argv) {
  const int steps = steps_from(argc, argv, 350);
  std::vector<float4> stars(kStars);
  unsigned long long state = 1;
  for (float4& star : stars) {
    star = {uniform(state), uniform(state), uniform(state), 1.0F / kStars};
  }
  float4* now = gpu_array<float4>(kStars);
  float4* next = gpu_array<float4>(kStars);
  float3* velocities = gpu_array<float3>(kStars);
  check(cudaMemcpy(now, stars.data(), kStars * sizeof(float4), cudaMemcpyHostToDevice));
  for (int step = 1; step <= steps; ++step) {
    advance<<<kStars / kTile, kTile>>>(now, next, velocities);
    std::swap(now, next);
    progress(step, steps);
  }
  double kinetic_energy = 0;
  for (const float3& v : to_host(velocities, kStars)) {
    kinetic_energy += 0.5 * (v.x * v.x + v.y * v.y + v.z * v.z) / kStars;
  }
  std::printf("result %.9g\n", kinetic_energy);
}
