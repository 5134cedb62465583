#include "report/study_page/course.hpp"

#include <cmath>

#include "plan/group_run.hpp"
#include "plan/planner.hpp"

namespace cowatt::study_page {
namespace {

/// Half an interval as a part of its mean; NaN, which spreads through sums, if it is unknown.
double relative(const Estimate& figure) { return figure.ci.value_or(NAN) / figure.mean; }

Estimate with_relative(double mean, double part) {
  return std::isfinite(part) ? Estimate{mean, mean * part} : Estimate{mean};
}

}  // namespace

Ratios ratios_of(const Outcome& outcome, const References& references) {
  const std::vector<Member>& members = outcome.configuration.members;
  if (references.at(members.front().workload).configuration == outcome.configuration) {
    return {{1, 0}, {1, 0}};  // A reference against itself.
  }
  const OutcomeMetrics metrics = metrics_of(outcome, references);
  double progress_ci = 0;
  double alone_w = 0;
  double alone_ci_w = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Outcome& reference = references.at(members[i].workload);
    const double doubt =
        ratio(outcome.rates_per_s[i], reference.rates_per_s.front()).ci.value_or(NAN);
    const double power_w = reference.power_w.mean;
    progress_ci = std::hypot(progress_ci, doubt);
    alone_w += metrics.progress[i] * power_w;
    alone_ci_w = std::hypot(alone_ci_w, doubt * power_w,
                            metrics.progress[i] * reference.power_w.ci.value_or(NAN));
  }
  const Comparison& comparison = metrics.comparison;
  return {with_relative(comparison.energy_ratio,
                        std::hypot(relative(outcome.power_w), alone_ci_w / alone_w)),
          with_relative(comparison.throughput, progress_ci / comparison.throughput)};
}

double cost_of(const Course& course, Objective objective) {
  return objective == Objective::latency ? course.latency : figure_of(course.totals, objective);
}

bool is_too_slow(const Course& course, const Goal& goal) {
  const Estimate& throughput = course.ratios.throughput;
  const double at_best = throughput.mean + (course.runs > 0 ? throughput.ci.value_or(0) : 0);
  return !fast_enough(1, at_best, goal);
}

Course planned(std::string name, Plan plan, const Plan& baseline, const References& references) {
  const Totals totals = totals_of(plan);
  double energy_doubt = 0;
  double time_doubt = 0;
  for (const Phase& phase : plan.phases) {
    const Ratios ratios = ratios_of(phase.outcome, references);
    energy_doubt +=
        relative(ratios.energy) * phase.seconds * phase.outcome.power_w.mean / totals.energy_j;
    time_doubt += relative(ratios.throughput) * phase.seconds / totals.time_s;
  }
  const Comparison comparison = compare(totals, totals_of(baseline));
  const double latency = latency_of(plan, references);
  return {.name = std::move(name),
          .plan = std::move(plan),
          .totals = totals,
          .ratios = {with_relative(comparison.energy_ratio, energy_doubt),
                     with_relative(comparison.throughput, time_doubt)},
          .latency = latency};
}

}  // namespace cowatt::study_page
