#include "exec/rates.hpp"

#include <algorithm>
#include <vector>

namespace cowatt {

double work_at(std::span<const Milestone> milestones, double time_s) {
  const auto after = std::ranges::upper_bound(milestones, time_s, {}, &Milestone::time_s);
  if (after == milestones.begin()) {
    return 0;
  }
  const Milestone& before = *(after - 1);
  if (after == milestones.end()) {
    return before.iterations;
  }
  const double share = (time_s - before.time_s) / (after->time_s - before.time_s);
  return before.iterations + share * (after->iterations - before.iterations);
}

Estimate rate_between(std::span<const Milestone> milestones, std::span<const double> edges_s) {
  const auto rate = [&](double from_s, double to_s) {
    return (work_at(milestones, to_s) - work_at(milestones, from_s)) / (to_s - from_s);
  };
  std::vector<double> blocks;
  for (std::size_t i = 1; i < edges_s.size(); ++i) {
    blocks.push_back(rate(edges_s[i - 1], edges_s[i]));
  }
  return {rate(edges_s.front(), edges_s.back()), estimate(blocks).ci};
}

std::optional<Latency> latency_between(std::span<const Milestone> milestones, double from_s,
                                       double to_s) {
  std::vector<double> samples_s;
  for (std::size_t i = 1; i < milestones.size(); ++i) {
    const Milestone& before = milestones[i - 1];
    const Milestone& after = milestones[i];
    if (after.iterations - before.iterations == 1 && after.time_s > from_s &&
        before.time_s < to_s) {
      samples_s.push_back(after.time_s - before.time_s);
    }
  }
  if (samples_s.empty()) {
    return std::nullopt;
  }
  std::ranges::sort(samples_s);
  // The nearest rank, which is the largest of up to a hundred samples.
  return Latency{median(samples_s), samples_s[samples_s.size() * 99 / 100]};
}

}  // namespace cowatt
