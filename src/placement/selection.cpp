#include "placement/selection.hpp"

#include <algorithm>
#include <utility>

namespace cowatt::placement {
namespace {

Plan all_kept(const Problem& problem) {
  Plan plan(problem.gaps.size());
  for (std::size_t g = 0; g < plan.size(); ++g) {
    plan[g].out_rank = 2 * problem.kernels() - problem.gaps[g].next;
  }
  return plan;
}

}  // namespace

Selection::Selection(const Problem& problem)
    : problem_(&problem),
      plan_(all_kept(problem)),
      room_(problem.kernels()),
      needed_(plan_.size()) {
  for (std::size_t k = 0; k < problem.kernels(); ++k) {
    room_.add(k, k + 1, -problem.excess(k));
  }
  for (const std::int64_t room : problem.tier_room) {
    tier_room_.emplace_back(problem.kernels()).add_from(0, room);
  }
}

void Selection::adopt(const Plan& plan) {
  for (std::size_t g = 0; g < plan_.size(); ++g) {
    if (plan_[g].action != plan[g].action || plan_[g].tier != plan[g].tier) {
      keep(g);
    }
  }
  for (std::size_t g = 0; g < plan_.size(); ++g) {
    plan_[g].out_rank = plan[g].out_rank;
    if (plan_[g].action != Action::keep || plan[g].action == Action::keep) {
      continue;
    }
    const bool known = plan[g].tier < problem_->tiers();
    if (plan[g].stays()) {
      static_cast<void>(known && write_back(g, plan[g].tier));
    } else if (!(plan[g].moves() ? known && move(g, plan[g].tier) : recompute(g))) {
      evict(g);
    }
  }
}

void Selection::account(std::size_t g, std::int64_t sign) {
  const Gap& gap = problem_->gaps[g];
  if (!kept(g)) {
    room_.add(gap.first, gap.next, sign * gap.bytes);
  }
  if (plan_[g].uses_tier()) {
    tier_room_[plan_[g].tier].add(gap.first, gap.next + 1, -sign * gap.bytes);
  } else if (!kept(g)) {
    for (const std::size_t need : gap.needs) {
      needed_[need] = sign > 0 ? needed_[need] + 1 : needed_[need] - 1;
    }
  }
}

Levels<std::int64_t>::Point Selection::tightest() const {
  return room_.lowest(0, problem_->kernels());
}

bool Selection::set(std::size_t gap, Action action, std::size_t tier) {
  account(gap, -1);
  plan_[gap].action = action;
  plan_[gap].tier = tier;
  account(gap, 1);
  return true;
}

bool Selection::has_room(std::size_t g, std::size_t tier) const {
  const Gap& gap = problem_->gaps[g];
  return problem_->tier_room[tier] >= problem_->peak_bytes ||
         (plan_[g].uses_tier() && plan_[g].tier == tier) ||
         tier_room_[tier].lowest(gap.first, gap.next + 1).level >= gap.bytes;
}

void Selection::keep(std::size_t gap) { set(gap, Action::keep, 0); }

bool Selection::move(std::size_t gap, std::size_t tier) {
  // The scheduler cannot fetch early what is to be away when the step ends.
  const bool pinned = needed_[gap] > 0 && problem_->gaps[gap].next >= problem_->kernels();
  return kept(gap) && !pinned && has_room(gap, tier) && set(gap, Action::move, tier);
}

bool Selection::write_back(std::size_t gap, std::size_t tier) {
  return kept(gap) && has_room(gap, tier) && set(gap, Action::write_back, tier);
}

bool Selection::choose(std::size_t gap, std::size_t way) {
  const std::size_t tiers = problem_->tiers();
  return way < tiers    ? move(gap, way)
         : way == tiers ? recompute(gap)
                        : write_back(gap, way - tiers - 1);
}

bool Selection::move_to_fastest(std::size_t gap) {
  return std::ranges::any_of(problem_->fastest_first,
                             [&](std::size_t tier) { return move(gap, tier); });
}

bool Selection::recompute(std::size_t g) {
  const Gap& gap = problem_->gaps[g];
  const auto out_of_reach = [&](std::size_t need) {
    return plan_[need].action == Action::recompute ||
           (plan_[need].moves() && problem_->gaps[need].next >= problem_->kernels());
  };
  if (!kept(g) || gap.producer == kNone || needed_[g] > 0 ||
      std::ranges::any_of(gap.needs, out_of_reach)) {
    return false;
  }
  return set(g, Action::recompute, 0);
}

bool Selection::repair(const Preference& preference) {
  for (auto tight = tightest(); tight.level < 0; tight = tightest()) {
    std::vector<std::pair<double, std::size_t>> candidates;
    for (const std::size_t g : problem_->gaps_over(tight.index)) {
      if (kept(g)) {
        candidates.emplace_back(-preference(g), g);
      }
    }
    std::make_heap(candidates.begin(), candidates.end());
    while (tight.level < 0) {
      if (candidates.empty()) {
        return false;
      }
      std::pop_heap(candidates.begin(), candidates.end());
      const std::size_t g = candidates.back().second;
      candidates.pop_back();
      tight.level += evict(g) ? problem_->gaps[g].bytes : 0;
    }
  }
  return true;
}

}  // namespace cowatt::placement
