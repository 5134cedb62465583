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

}  // namespace cowatt
