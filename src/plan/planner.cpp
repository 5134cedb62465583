#include "plan/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <vector>

#include "core/text.hpp"
#include "model/metrics.hpp"
#include "plan/least_edp.hpp"
#include "plan/least_latency.hpp"
#include "plan/phase_order.hpp"
#include "plan/phase_program.hpp"

namespace cowatt {
namespace {

/// A limit counts as met when it is missed by no more than rounding.
constexpr double kRounding = 1e-9;

/// Down to three decimals, so that asking for the figure in a message succeeds.
double rounded_down(double throughput) {
  return std::floor(throughput * (1 + kRounding / 2) * 1000) / 1000;
}

double p99_s(const Outcome& outcome, std::size_t member) {
  return outcome.latencies.empty() ? 1 / outcome.rates_per_s[member].mean
                                   : outcome.latencies[member].p99_s;
}

std::vector<const Outcome*> candidates_among(std::span<const Outcome> outcomes,
                                             const References& references, const Goal& goal) {
  std::vector<const Outcome*> candidates;
  for (const auto& [workload, reference] : references) {
    candidates.push_back(&reference);
  }
  for (const Outcome& outcome : outcomes) {
    if (admissible(outcome, references, goal)) {
      candidates.push_back(&outcome);
    }
  }
  return candidates;
}

void require_throughput(PhaseProgram& program, double wanted, const Totals& baseline) {
  const double fastest_s = program.minimize(program.costs({.per_second = 1})).totals.time_s;
  const double best = baseline.time_s / fastest_s;
  if (wanted > best * (1 + kRounding)) {
    throw Unreachable(wanted, best);
  }
  // The margin keeps the program feasible when the limit is exactly the fastest time.
  program.limit_time(std::max(baseline.time_s / wanted, fastest_s * (1 + kRounding)));
}

}  // namespace

double Prices::merit(const Outcome& outcome) const {
  double worth = 0;
  for (std::size_t i = 0; i < outcome.rates_per_s.size(); ++i) {
    const auto price = per_unit_of_work.find(outcome.configuration.members[i].workload);
    if (price == per_unit_of_work.end()) {
      return 0;
    }
    worth += price->second * outcome.rates_per_s[i].mean;
  }
  return worth / (per_second + per_joule * outcome.power_w.mean);
}

Unreachable::Unreachable(double wanted, double best)
    : Error(Fault::input,
            fmt::format("no plan reaches --min-throughput {}: the fastest has {:.3f} times the "
                        "throughput of back-to-back",
                        wanted, rounded_down(best)),
            fmt::format("ask for {:.3f} or less, loosen any --max-slowdown, or try more groups",
                        rounded_down(best))),
      best_(best) {}

bool admissible(const Outcome& outcome, const References& references, const Goal& goal) {
  for (std::size_t i = 0; i < outcome.rates_per_s.size(); ++i) {
    const auto reference = references.find(outcome.configuration.members[i].workload);
    const double rate_per_s = outcome.rates_per_s[i].mean;
    if (reference == references.end() || rate_per_s <= 0) {
      return false;
    }
    const double slowdown = reference->second.rates_per_s.front().mean / rate_per_s;
    const auto limit = goal.max_slowdown.of(reference->first);
    if (limit && slowdown > *limit * (1 + kRounding)) {
      return false;
    }
    const auto limit_s = goal.max_p99_s.of(reference->first);
    if (limit_s && p99_s(outcome, i) > *limit_s * (1 + kRounding)) {
      return false;
    }
  }
  return !outcome.rates_per_s.empty();
}

std::vector<std::string> unconfirmed_p99(const Plan& plan, const Goal& goal) {
  std::set<std::string> workloads;
  for (const Phase& phase : plan.phases) {
    for (const Member& member : phase.outcome.configuration.members) {
      if (phase.outcome.latencies.empty() && goal.max_p99_s.of(member.workload)) {
        workloads.insert(member.workload);
      }
    }
  }
  return {workloads.begin(), workloads.end()};
}

void require_plannable(const References& references, const Goal& goal) {
  if (references.empty()) {
    throw Error(Fault::input, "there is no workload to plan for",
                "measure some with 'cowatt study'");
  }
  validate(goal, workloads_of(references));
  for (const auto& [workload, reference] : references) {
    const auto limit_s = goal.max_p99_s.of(workload);
    if (limit_s && p99_s(reference, 0) > *limit_s * (1 + kRounding)) {
      throw Error(
          Fault::input,
          fmt::format("no plan meets --max-p99 for '{}': even alone its {} is {:.6g}us",
                      printable(workload),
                      reference.latencies.empty() ? "mean time per iteration" : "p99",
                      1e6 * p99_s(reference, 0)),
          "allow it more than that, or limit only other workloads with --max-p99 NAME=TIME");
    }
  }
}

bool fast_enough(double time_s, double baseline_s, const Goal& goal) {
  return goal.min_throughput.value_or(0) <= baseline_s / time_s * (1 + kRounding);
}

Plan back_to_back(const References& references, const Goal& goal) {
  Plan plan;
  for (const auto& [workload, reference] : references) {
    const double seconds = goal.work_s.of(workload).value_or(1);
    plan.phases.push_back({.outcome = reference, .seconds = seconds});
    plan.work[workload] = seconds * reference.rates_per_s.front().mean;
  }
  std::ranges::sort(plan.phases, {}, [](const Phase& phase) {
    return std::tie(phase.seconds, phase.outcome.configuration.members);
  });
  return plan;
}

Solution best_plan(std::span<const Outcome> outcomes, const References& references,
                   const Goal& goal) {
  require_plannable(references, goal);
  Solution solution{.baseline = back_to_back(references, goal)};
  const Totals baseline = totals_of(solution.baseline);
  PhaseProgram program(candidates_among(outcomes, references, goal), solution.baseline.work);
  if (goal.min_throughput) {
    require_throughput(program, *goal.min_throughput, baseline);
  }

  if (goal.objective == Objective::edp) {
    const PhaseProgram::Optimum optimum = least_edp(program);
    // The gradient of log EDP, under which the same plan is a linear optimum.
    const Weights tangent{.per_second = 1 / optimum.totals.time_s,
                          .per_joule = 1 / optimum.totals.energy_j};
    solution.plan = program.plan(optimum);
    solution.prices = program.prices(program.minimize(program.costs(tangent)), tangent);
  } else {
    const Weights time{.per_second = 1};
    const Weights energy{.per_joule = 1};
    const bool frugal = goal.objective == Objective::energy;
    const Weights& first = frugal ? energy : time;
    const auto optimum =
        program.minimize(program.costs(first), program.costs(frugal ? time : energy));
    solution.plan = program.plan(optimum);
    solution.prices = program.prices(optimum, first);
  }
  if (goal.objective == Objective::latency) {
    solution.plan = least_latency(program, references, solution.plan);
    if (references.size() > kMostWorkloadsForExactLatency) {
      solution.notes.push_back(fmt::format(
          "with more than {} workloads the latency plan comes from a local search, and may not be "
          "the best",
          kMostWorkloadsForExactLatency));
    }
  }
  solution.plan = order_phases(std::move(solution.plan), references);
  return solution;
}

}  // namespace cowatt
