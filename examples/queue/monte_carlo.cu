// Prices an Asian call option by Monte Carlo. A step simulates four million paths of 252 days.

#include <cmath>
#include <numeric>

#include "common.cuh"

constexpr int kPaths = 1 << 22;
constexpr int kDays = 252;
constexpr float kSpot = 100;
constexpr float kStrike = 105;
constexpr float kRate = 0.03F;
constexpr float kVolatility = 0.25F;

__global__ void simulate(float* payoffs, unsigned long long step) {
  const int path = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long state = (step * kPaths + path) * 0x9e3779b97f4a7c15ULL;
  state ^= state >> 32;
  const float drift = (kRate - kVolatility * kVolatility / 2) / kDays;
  const float spread = kVolatility / sqrtf(kDays);
  float price = kSpot;
  float sum = 0;
  for (int day = 0; day < kDays; day += 2) {
    const float radius = spread * sqrtf(-2 * logf(uniform(state)));
    float sine = 0;
    float cosine = 0;
    sincospif(2 * uniform(state), &sine, &cosine);
    price *= expf(drift + radius * sine);
    sum += price;
    price *= expf(drift + radius * cosine);
    sum += price;
  }
  payoffs[path] += fmaxf(sum / kDays - kStrike, 0);
}

int main(int argc, char** argv) {
  const int steps = steps_from(argc, argv, 1300);
  float* payoffs = gpu_array<float>(kPaths);
  for (int step = 1; step <= steps; ++step) {
    simulate<<<kPaths / 256, 256>>>(payoffs, step);
    progress(step, steps);
  }
  const std::vector<float> all = to_host(payoffs, kPaths);
  const double mean = std::accumulate(all.begin(), all.end(), 0.0) / kPaths / steps;
  std::printf("result %.9g\n", std::exp(-kRate) * mean);
}
