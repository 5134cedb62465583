#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/metrics.hpp"
#include "plan/example_outcomes.hpp"
#include "plan/knowledge.hpp"
#include "plan/planner.hpp"

namespace cowatt {
namespace {

constexpr double kSlack = 1e-5;

struct Problem {
  std::vector<Outcome> outcomes;
  References references;
  Goal goal;
};

int between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

/// Coarse steps make ties and degenerate vertices common.
Problem any_problem(int most_workloads, int most_groups, int work_decades) {
  Problem problem;
  std::vector<test::Part> solos;
  for (int i = between(1, most_workloads); i > 0; --i) {
    const std::string name = "w" + std::to_string(i);
    solos.push_back({name, between(1, 9) * std::pow(10.0, between(0, 9))});
    problem.outcomes.push_back(test::outcome_of({solos.back()}, 50.0 * between(4, 14)));
    if (between(0, 2) == 0) {
      problem.goal.work_s.named[name] = between(1, 5) * std::pow(10.0, between(0, work_decades));
    }
    if (between(0, 5) == 0) {
      problem.goal.max_slowdown.named[name] = 1 + 0.25 * between(0, 8);
    }
  }
  for (int i = between(0, most_groups); i > 0; --i) {
    std::vector<test::Part> parts;
    for (int k = between(1, 4); k > 0; --k) {
      parts.push_back(solos.at(between(0, static_cast<int>(solos.size()) - 1)));
      parts.back().rate_per_s *= 0.05 * between(1, 19);
    }
    problem.outcomes.push_back(test::outcome_of(parts, 50.0 * between(3, 14)));
  }
  problem.references = find_references(problem.outcomes);
  if (between(0, 1) == 0) {
    problem.goal.objective = Objective::throughput;
    const Solution fastest = best_plan(problem.outcomes, problem.references, problem.goal);
    const double best = fastest.baseline.time_s() / fastest.plan.time_s();
    problem.goal.min_throughput = 1 + (best - 1) * between(0, 4) / 4;
  }
  problem.goal.objective = static_cast<Objective>(between(0, 3));
  return problem;
}

Solution solve(const Problem& problem) {
  return best_plan(problem.outcomes, problem.references, problem.goal);
}

double score(const Plan& plan, const Problem& problem) {
  return test::cost_of(plan, problem.references, problem.goal.objective);
}

using Matrix = std::vector<std::vector<double>>;

/// Gauss-Jordan elimination; the last column is the right-hand side. Empty if singular.
std::vector<double> solve_square(Matrix rows) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::swap(rows[i], *std::ranges::max_element(std::span(rows).subspan(i), {},
                                                 [i](auto& row) { return std::abs(row[i]); }));
    if (std::abs(rows[i][i]) < 1e-9) {
      return {};
    }
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const double factor = k == i ? 0 : rows[k][i] / rows[i][i];
      for (std::size_t j = 0; j <= rows.size(); ++j) {
        rows[k][j] -= factor * rows[i][j];
      }
    }
  }
  std::vector<double> solution(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    solution[i] = rows[i].back() / rows[i][i];
  }
  return solution;
}

/// Seconds of `workload`'s reference work that `outcome` does in a second.
double progress_in(const Outcome& outcome, const std::string& workload, const Problem& problem) {
  const std::vector<double> progress = progress_of(outcome, problem.references);
  double sum = 0;
  for (std::size_t i = 0; i < progress.size(); ++i) {
    sum += outcome.configuration.members[i].workload == workload ? progress[i] : 0;
  }
  return sum;
}

/// The vertex that uses just `chosen`: one outcome per workload, and one more if it uses all of
/// the time allowed.
std::optional<Plan> vertex_of(const std::vector<Outcome>& chosen, const Problem& problem) {
  const Plan baseline = back_to_back(problem.references, problem.goal);
  const double limit_s = baseline.time_s() / problem.goal.min_throughput.value_or(1e-3);
  Matrix rows;
  for (const auto& [workload, alone_s] : reference_times_s(baseline, problem.references)) {
    auto& row = rows.emplace_back();
    for (const Outcome& outcome : chosen) {
      row.push_back(progress_in(outcome, workload, problem));
    }
    row.push_back(alone_s);
  }
  if (chosen.size() > rows.size()) {
    rows.emplace_back(chosen.size(), 1).push_back(limit_s);
  }
  const std::vector<double> seconds = solve_square(rows);
  Plan plan{.work = baseline.work};
  for (std::size_t j = 0; j < seconds.size(); ++j) {
    if (seconds[j] < -1e-9) {
      return std::nullopt;
    }
    if (seconds[j] > 1e-9) {
      plan.phases.push_back({chosen[j], seconds[j]});
    }
  }
  if (seconds.empty() || plan.time_s() > limit_s * (1 + 1e-8)) {
    return std::nullopt;
  }
  return plan;
}

/// The best score over every vertex, with its phases in every order.
double brute_force(const Problem& problem) {
  std::vector<Outcome> usable = problem.outcomes;
  std::erase_if(usable, [&](const Outcome& outcome) {
    return !admissible(outcome, problem.references, problem.goal);
  });
  double best = std::numeric_limits<double>::infinity();
  for (unsigned mask = 0; mask < 1U << usable.size(); ++mask) {
    std::vector<Outcome> chosen;
    for (std::size_t j = 0; j < usable.size(); ++j) {
      if (((mask >> j) & 1U) != 0) {
        chosen.push_back(usable[j]);
      }
    }
    const std::size_t count = problem.references.size();
    const auto vertex = chosen.size() == count || chosen.size() == count + 1
                            ? vertex_of(chosen, problem)
                            : std::nullopt;
    if (!vertex) {
      continue;
    }
    std::vector<std::size_t> order(vertex->phases.size());
    std::iota(order.begin(), order.end(), 0);
    do {
      Plan plan{.work = vertex->work};
      for (const std::size_t k : order) {
        plan.phases.push_back(vertex->phases[k]);
      }
      best = std::min(best, score(plan, problem));
    } while (problem.goal.objective == Objective::latency &&
             std::ranges::next_permutation(order).found);
  }
  return best;
}

RC_GTEST_PROP(PlannerProperties, DoesTheWorkWithinTheLimitsAndNoWorseThanBackToBack, ()) {
  const Problem problem = any_problem(8, 25, 6);
  const Solution solution = solve(problem);
  std::map<std::string, double> done;
  for (const Phase& phase : solution.plan.phases) {
    RC_ASSERT(phase.seconds > 0);
    const std::vector<double> progress = progress_of(phase.outcome, problem.references);
    for (std::size_t i = 0; i < progress.size(); ++i) {
      const std::string& workload = phase.outcome.configuration.members[i].workload;
      done[workload] += phase.seconds * progress[i];
      RC_ASSERT(1 / progress[i] <= problem.goal.max_slowdown.of(workload).value_or(99) + kSlack);
    }
  }
  for (const std::string& workload : workloads_of(problem.references)) {
    const double share = done[workload] / problem.goal.work_s.of(workload).value_or(1);
    RC_ASSERT(share >= 1 - 1e-12);
    RC_ASSERT(share <= 1 + kSlack);
  }
  const double wanted = problem.goal.min_throughput.value_or(0);
  RC_ASSERT(solution.baseline.time_s() / solution.plan.time_s() >= wanted * (1 - kSlack));
  if (wanted <= 1) {
    RC_ASSERT(score(solution.plan, problem) <= score(solution.baseline, problem) * (1 + kSlack));
  }
}

RC_GTEST_PROP(PlannerProperties, EqualsBruteForceOverVertices, ()) {
  const Problem problem = any_problem(4, 6, 0);
  RC_ASSERT(std::abs(score(solve(problem).plan, problem) / brute_force(problem) - 1) < kSlack);
}

RC_GTEST_PROP(PlannerProperties, MeritIsOneForThePhasesAndNoHigherForTheRest, ()) {
  const Problem problem = any_problem(5, 25, 2);
  const Solution solution = solve(problem);
  for (const Outcome& outcome : problem.outcomes) {
    if (admissible(outcome, problem.references, problem.goal)) {
      RC_ASSERT(solution.prices.merit(outcome) <= 1 + kSlack);
    }
  }
  if (problem.goal.objective != Objective::latency) {
    for (const Phase& phase : solution.plan.phases) {
      RC_ASSERT(std::abs(solution.prices.merit(phase.outcome) - 1) < kSlack);
    }
  }
}

}  // namespace
}  // namespace cowatt
