#include "model/programs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/model.hpp"

namespace cowatt {
namespace {

double power_w(const JobRecord& solo) { return solo.energy_j.value_or(0) / solo.time_s; }

/// The model's throughput for the kernels of the heaviest programs, were these never to pause.
double kernel_throughput(std::vector<const JobRecord*> solos, Mechanism mechanism) {
  if (mechanism != Mechanism::mps || solos.size() < 2) {
    return 1;
  }
  std::ranges::sort(solos, std::greater{},
                    [&](const JobRecord* solo) { return gpu_demand(*solo, mechanism); });
  solos.resize(2);
  std::vector<Trial> trials;
  for (const JobRecord* solo : solos) {
    const double dram_pct = solo->counters.dram_pct.value_or(0) / gpu_demand(*solo, mechanism);
    trials.push_back({.configuration = {.members = {{.workload = std::to_string(trials.size())}}},
                      .results = {{.rate_per_s = 1}},
                      .power_w = std::max(1.0, power_w(*solo)),
                      .counters = {.sm_pct = 100, .dram_pct = std::min(dram_pct, 100.0)}});
  }
  const Balance balance = Model(trials).on_streams(std::array<std::size_t, 2>{0, 1});
  return std::max(1.0, balance.progress[0] + balance.progress[1]);
}

}  // namespace

double gpu_demand(const JobRecord& solo, Mechanism mechanism) {
  const double busy_pct = solo.busy_pct.value_or(solo.counters.sm_pct.value_or(100));
  const double taken_pct =
      mechanism == Mechanism::mps
          ? std::max(solo.counters.sm_pct.value_or(busy_pct), solo.counters.dram_pct.value_or(0))
          : busy_pct;
  return std::clamp(taken_pct / 100, 1e-3, 1.0);
}

ProgramBalance balance_programs(std::span<const JobRecord* const> solos, Mechanism mechanism,
                                double idle_w, double limit_w) {
  constexpr int kRounds = 40;
  const double throughput = kernel_throughput({solos.begin(), solos.end()}, mechanism);
  ProgramBalance balance{.progress = std::vector(solos.size(), 1.0)};
  // The part of the time that each has work on the GPU, which the others' work stretches.
  std::vector<double> present(solos.size());
  for (int round = 0; round < kRounds; ++round) {
    const double all = std::accumulate(present.begin(), present.end(), 0.0);
    for (std::size_t i = 0; i < solos.size(); ++i) {
      const double demand = gpu_demand(*solos[i], mechanism);
      const double stretched = demand * std::max(1.0, (1 + all - present[i]) / throughput);
      balance.progress[i] = 1 / (1 - demand + stretched);
      present[i] = stretched * balance.progress[i];
    }
  }
  double working_w = 0;
  double apart_w = 0;
  for (std::size_t i = 0; i < solos.size(); ++i) {
    working_w += balance.progress[i] * std::max(0.0, power_w(*solos[i]) - idle_w);
    apart_w += balance.progress[i] * std::max(idle_w, power_w(*solos[i]));
  }
  // At the power limit all slow down alike.
  const double pace =
      limit_w > idle_w && idle_w + working_w > limit_w ? (limit_w - idle_w) / working_w : 1;
  for (double& progress : balance.progress) {
    progress *= pace;
  }
  balance.energy_ratio = apart_w > 0 ? (idle_w + pace * working_w) / (pace * apart_w) : 1;
  return balance;
}

double progress_under_load(double load, std::size_t count) {
  if (count < 2) {
    return 1;
  }
  const double busy = std::clamp(load, 0.0, 1.0);
  const auto programs = static_cast<double>(count);
  // Each is on the host for this part of the time, at full speed, and has its part of the GPU's.
  return std::pow(1 - busy, 1 / programs) + busy / programs;
}

}  // namespace cowatt
