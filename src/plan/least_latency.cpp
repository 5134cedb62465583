#include "plan/least_latency.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "model/metrics.hpp"
#include "plan/phase_order.hpp"

namespace cowatt {
namespace {

constexpr double kTie = 1e-9;
/// Bounds the local search, in candidates summed over the programs that it solves. A count keeps
/// the result the same on every machine, which a time limit would not.
constexpr std::size_t kSearchBudget = 1'000'000;
/// A candidate counts once more for every so many workloads, since it takes longer to solve for.
constexpr std::size_t kWorkloadsPerStep = 8;

/// Workloads, the first to finish first.
using Order = std::vector<std::string>;

/// The keys of `times_s`, the lowest value first.
Order by_time(const std::map<std::string, double>& times_s) {
  Order order;
  for (const auto& [workload, time_s] : times_s) {
    order.push_back(workload);
  }
  std::ranges::sort(order, {},
                    [&](const std::string& name) { return std::tie(times_s.at(name), name); });
  return order;
}

/// The order of a greedy schedule: of the outcomes whose members all have work left, it runs the
/// one that serves the shortest workloads fastest, until one of its members finishes.
Order greedy_order(const PhaseProgram& program, const References& references, const Plan& start) {
  const auto alone_s = reference_times_s(start, references);
  std::multimap<double, const Outcome*, std::greater<>> ranked;
  for (const Outcome* outcome : program.candidates()) {
    const std::vector<double> progress = progress_of(*outcome, references);
    double urgency = 0;
    for (std::size_t i = 0; i < progress.size(); ++i) {
      urgency += progress[i] / std::pow(alone_s.at(outcome->configuration.members[i].workload), 2);
    }
    ranked.emplace(urgency, outcome);
  }

  std::map<std::string, double> left = start.work;
  Plan schedule;
  for (const auto& [urgency, outcome] : ranked) {
    const std::vector<Member>& members = outcome->configuration.members;
    double seconds = std::numeric_limits<double>::infinity();
    for (std::size_t i = 0; i < members.size(); ++i) {
      const double units = left.at(members[i].workload);
      const bool finished = units < kTie * start.work.at(members[i].workload);
      seconds = finished ? 0 : std::min(seconds, units / outcome->rates_per_s[i].mean);
    }
    if (seconds > 0) {
      for (std::size_t i = 0; i < members.size(); ++i) {
        left.at(members[i].workload) -= seconds * outcome->rates_per_s[i].mean;
      }
      schedule.phases.push_back({*outcome, seconds});
    }
  }
  return by_time(completion_times_s(schedule));
}

/// Keeps the best plan over the orders that it is shown.
class Search {
 public:
  Search(const PhaseProgram& program, const References& references, const Plan& start)
      : program_(program),
        references_(references),
        alone_s_(reference_times_s(start, references)),
        energy_costs_(program.costs({.per_joule = 1})),
        best_(start),
        best_latency_(latency_of(start, references)) {}

  /// Returns whether `order` lowered the latency.
  bool attempt(const Order& order) { return offer(plan_for(order)); }

  /// Alternates between the best phases for an order and a better order for those phases.
  void descend(Order order) {
    double reached = std::numeric_limits<double>::infinity();
    do {
      Plan plan = order_phases(plan_for(order), references_);
      const double latency = latency_of(plan, references_);
      if (latency >= reached * (1 - kTie)) {
        break;
      }
      reached = latency;
      order = by_time(completion_times_s(plan));
      offer(std::move(plan));
    } while (!exhausted());
  }

  [[nodiscard]] const Plan& best() const { return best_; }
  [[nodiscard]] Order best_order() const { return by_time(completion_times_s(best_)); }
  [[nodiscard]] Order shortest_first() const { return by_time(alone_s_); }
  [[nodiscard]] bool exhausted() const { return spent_ >= kSearchBudget; }

 private:
  bool offer(Plan plan) {
    const double latency = latency_of(plan, references_);
    const bool lower = latency < best_latency_ * (1 - kTie);
    if (lower || (latency < best_latency_ * (1 + kTie) && plan.energy_j() < best_.energy_j())) {
      best_ = std::move(plan);
      best_latency_ = std::min(best_latency_, latency);
    }
    return lower;
  }

  // A phase is best run as late as it can be, which is just before the first of its members is due
  // to finish. It then delays that member and every workload after it.
  [[nodiscard]] Plan plan_for(const Order& order) {
    spent_ += program_.candidates().size() * (1 + order.size() / kWorkloadsPerStep);
    std::map<std::string, double> delayed;
    double weight = 0;
    for (std::size_t i = order.size(); i-- > 0;) {
      weight += 1 / alone_s_.at(order[i]);
      delayed[order[i]] = weight;
    }
    const auto cost_of = [&](const Outcome& outcome) {
      double cost = 0;
      for (const Member& member : outcome.configuration.members) {
        cost = std::max(cost, delayed.at(member.workload));
      }
      return cost;
    };
    std::vector<double> costs;
    costs.reserve(program_.candidates().size());
    for (const Outcome* outcome : program_.candidates()) {
      costs.push_back(cost_of(*outcome));
    }
    Plan plan = program_.plan(program_.minimize(costs, energy_costs_));
    std::ranges::sort(plan.phases, std::greater{},
                      [&](const Phase& phase) { return cost_of(phase.outcome); });
    return plan;
  }

  const PhaseProgram& program_;
  const References& references_;
  std::map<std::string, double> alone_s_;
  std::vector<double> energy_costs_;
  Plan best_;
  double best_latency_;
  std::size_t spent_ = 0;
};

/// Moves each workload to each other place, short moves first. Returns whether any move helped.
bool improve(Search& search) {
  bool improved = search.attempt(search.best_order());
  const auto count = std::ssize(search.best().work);
  for (std::ptrdiff_t distance = 1; distance < count; ++distance) {
    for (std::ptrdiff_t first = 0; first + distance < count && !search.exhausted(); ++first) {
      // The first of the range goes last, or the last goes first. For neighbours that is one move.
      for (const std::ptrdiff_t shift : std::set<std::ptrdiff_t>{1, distance}) {
        Order order = search.best_order();
        const auto begin = order.begin() + first;
        std::rotate(begin, begin + shift, begin + distance + 1);
        improved = search.attempt(order) || improved;
      }
    }
  }
  return improved;
}

}  // namespace

Plan least_latency(const PhaseProgram& program, const References& references, const Plan& start) {
  Search search(program, references, order_phases(start, references));
  if (references.size() <= kMostWorkloadsForExactLatency) {
    Order order = workloads_of(references);
    do {
      search.attempt(order);
    } while (std::ranges::next_permutation(order).found);
    return search.best();
  }
  for (const Order& order :
       {greedy_order(program, references, start), search.best_order(), search.shortest_first()}) {
    search.descend(order);
  }
  bool improved = true;
  while (improved && !search.exhausted()) {
    improved = improve(search);
  }
  return search.best();
}

}  // namespace cowatt
