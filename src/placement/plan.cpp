#include "placement/plan.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace cowatt::placement {
namespace {

/// The positions between two moves of a tensor.
std::pair<std::size_t, std::size_t> between(const Problem& problem, std::size_t earlier,
                                            std::size_t later) {
  const std::size_t count = problem.kernels();
  const std::size_t begin = (problem.gaps[earlier].next + 1) % count;
  const std::size_t end = problem.gaps[later].first;
  return {begin, end < begin ? end + count : end};
}

}  // namespace

std::vector<Copy> ordered_copies(const Problem& problem, const Plan& plan) {
  std::vector<Copy> copies;
  for (std::size_t g = 0; g < plan.size(); ++g) {
    if (plan[g].uses_tier()) {
      copies.push_back({plan[g].evict_at % problem.kernels(), Direction::out, g});
    }
    if (plan[g].moves()) {
      copies.push_back({plan[g].prefetch_at % problem.kernels(), Direction::in, g});
    }
  }
  std::ranges::sort(copies, {}, [&](const Copy& copy) {
    const Decision& decision = plan[copy.gap];
    return std::tuple(copy.position, copy.direction,
                      copy.direction == Direction::out ? decision.out_rank : decision.in_rank,
                      copy.gap);
  });
  return copies;
}

std::size_t previous_move(const Problem& problem, const Plan& plan, std::size_t gap) {
  std::size_t other = problem.gaps[gap].previous;
  while (other != kNone && other != gap && !plan[other].uses_tier()) {
    other = problem.gaps[other].previous;
  }
  return other;
}

std::vector<Levels<std::int64_t>> tier_levels(const Problem& problem, const Plan& plan) {
  std::vector<Levels<std::int64_t>> levels;
  levels.reserve(problem.tiers());
  for (const std::int64_t room : problem.tier_room) {
    levels.emplace_back(problem.kernels()).add_from(0, room);
  }
  for (std::size_t g = 0; g < plan.size(); ++g) {
    if (!plan[g].uses_tier()) {
      continue;
    }
    const Gap& gap = problem.gaps[g];
    levels[plan[g].tier].add(gap.first, gap.next + 1, -gap.bytes);
    if (plan[g].clean) {
      const auto [begin, end] = between(problem, previous_move(problem, plan, g), g);
      levels[plan[g].tier].add(begin, end, -gap.bytes);
    }
  }
  return levels;
}

void mark_clean(const Problem& problem, Plan& plan) {
  for (Decision& decision : plan) {
    decision.clean = false;
  }
  if (!problem.machine.keeps_clean_copies) {
    return;
  }
  // A tier that could hold every live tensor needs no accounts.
  const auto ample = [&](std::int64_t room) { return room >= problem.peak_bytes; };
  auto levels = std::ranges::all_of(problem.tier_room, ample) ? std::vector<Levels<std::int64_t>>()
                                                              : tier_levels(problem, plan);
  for (std::size_t g = 0; g < plan.size(); ++g) {
    const std::size_t source = plan[g].moves() ? previous_move(problem, plan, g) : kNone;
    const std::size_t tier = plan[g].tier;
    if (source == kNone || plan[source].tier != tier) {
      continue;
    }
    if (!ample(problem.tier_room[tier])) {
      const auto [begin, end] = between(problem, source, g);
      if (levels[tier].lowest(begin, end).level < problem.gaps[g].bytes) {
        continue;
      }
      levels[tier].add(begin, end, -problem.gaps[g].bytes);
    }
    plan[g].clean = true;
  }
}

}  // namespace cowatt::placement
