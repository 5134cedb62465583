#include "plan/phase_order.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <vector>

#include "model/metrics.hpp"

namespace cowatt {
namespace {

constexpr std::size_t kMostPhasesOrderedExactly = 16;
constexpr double kNever = std::numeric_limits<double>::infinity();

/// A workload that waits until all its phases have run.
struct Waiter {
  std::set<std::size_t> phases;
  /// What a second of its waiting costs.
  double weight = 0;
};

std::vector<Waiter> waiters_of(const Plan& plan, const References& references) {
  std::map<std::string, std::set<std::size_t>> phases;
  for (std::size_t k = 0; k < plan.phases.size(); ++k) {
    for (const Member& member : plan.phases[k].outcome.configuration.members) {
      phases[member.workload].insert(k);
    }
  }
  std::vector<Waiter> waiters;
  for (const auto& [workload, alone_s] : reference_times_s(plan, references)) {
    waiters.push_back({.phases = phases.at(workload), .weight = 1 / alone_s});
  }
  return waiters;
}

/// Dynamic programming over the set of phases still to run, as a bit mask.
std::vector<std::size_t> exact_order(const Plan& plan, const std::vector<Waiter>& waiters) {
  const auto bit = [](std::size_t phase) { return std::size_t{1} << phase; };
  std::vector<std::size_t> masks(waiters.size());
  for (std::size_t i = 0; i < waiters.size(); ++i) {
    for (const std::size_t phase : waiters[i].phases) {
      masks[i] |= bit(phase);
    }
  }
  const std::size_t count = plan.phases.size();
  std::vector<double> least(bit(count), kNever);
  std::vector<std::size_t> next(bit(count));
  least[0] = 0;
  for (std::size_t left = 1; left < bit(count); ++left) {
    double waiting = 0;
    for (std::size_t i = 0; i < waiters.size(); ++i) {
      waiting += (masks[i] & left) != 0 ? waiters[i].weight : 0;
    }
    for (std::size_t phase = 0; phase < count; ++phase) {
      if ((left & bit(phase)) == 0) {
        continue;
      }
      const double cost = waiting * plan.phases[phase].seconds + least[left ^ bit(phase)];
      if (cost < least[left]) {
        least[left] = cost;
        next[left] = phase;
      }
    }
  }
  std::vector<std::size_t> order;
  for (std::size_t left = bit(count) - 1; left != 0; left ^= bit(next[left])) {
    order.push_back(next[left]);
  }
  return order;
}

/// Smith's rule: finishes next the workload whose remaining phases release most weight per second.
std::vector<std::size_t> greedy_order(const Plan& plan, std::vector<Waiter> waiters) {
  std::vector<std::size_t> order;
  while (!waiters.empty()) {
    std::vector<std::vector<const Waiter*>> by_first_phase(plan.phases.size());
    for (const Waiter& waiter : waiters) {
      by_first_phase[*waiter.phases.begin()].push_back(&waiter);
    }
    const auto yield = [&](const Waiter& waiter) {
      double seconds = 0;
      double released = 0;
      for (const std::size_t phase : waiter.phases) {
        seconds += plan.phases[phase].seconds;
        for (const Waiter* other : by_first_phase[phase]) {
          released += std::ranges::includes(waiter.phases, other->phases) ? other->weight : 0;
        }
      }
      return released / seconds;
    };
    const std::set<std::size_t> chosen = std::ranges::max_element(waiters, {}, yield)->phases;
    for (const std::size_t phase : chosen) {
      order.push_back(phase);
      for (Waiter& waiter : waiters) {
        waiter.phases.erase(phase);
      }
    }
    std::erase_if(waiters, [](const Waiter& waiter) { return waiter.phases.empty(); });
  }
  return order;
}

}  // namespace

Plan order_phases(Plan plan, const References& references) {
  const std::vector<Waiter> waiters = waiters_of(plan, references);
  const std::vector<std::size_t> order = plan.phases.size() <= kMostPhasesOrderedExactly
                                             ? exact_order(plan, waiters)
                                             : greedy_order(plan, waiters);
  Plan ordered{.work = plan.work};
  for (const std::size_t phase : order) {
    ordered.phases.push_back(plan.phases[phase]);
  }
  if (latency_of(ordered, references) < latency_of(plan, references)) {
    return ordered;
  }
  return plan;
}

}  // namespace cowatt
