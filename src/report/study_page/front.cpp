#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "plan/planner.hpp"
#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {
namespace {

constexpr int kMostSteps = 10;
/// Plans on a front are about this far apart in throughput, or further.
constexpr double kStep = 0.01;
/// Smaller differences between plans are rounding.
constexpr double kRounding = 1e-4;

/// The plans that some of the trials allow, from the most frugal to the fastest.
struct Front {
  std::string_view among;
  std::vector<Course> plans;
};

/// The plans of least energy for evenly spaced throughputs.
std::vector<Course> plans_on_front(std::span<const Outcome> outcomes, const Findings& findings) {
  Goal goal = findings.verdict.goal;
  const auto solve = [&](const char* name, Objective objective, std::optional<double> throughput) {
    goal.objective = objective;
    goal.min_throughput = throughput;
    const Solution solution = best_plan(outcomes, findings.references, goal);
    return planned(name, solution.plan, solution.baseline, findings.references);
  };
  std::vector plans{solve("least energy", Objective::energy, {})};
  const Course fastest = solve("fastest", Objective::throughput, {});
  const double least = plans.front().ratios.throughput.mean;
  const double span = fastest.ratios.throughput.mean - least;
  if (span < kRounding) {
    plans.front().name = "least energy, and fastest";
    return plans;
  }
  const int steps = std::min(kMostSteps, static_cast<int>(span / kStep));
  for (int step = 1; step < steps; ++step) {
    plans.push_back(solve("", Objective::energy, least + span * step / steps));
  }
  plans.push_back(fastest);
  return plans;
}

/// The front of all the trials, and then those of simpler ways to share, if they lose any group.
std::vector<Front> fronts_of(const Findings& findings) {
  std::vector<Front> fronts{{"all", plans_on_front(findings.outcomes, findings)}};
  const auto add = [&](std::string_view among, auto allows) {
    std::vector<Outcome> outcomes;
    bool shares = false;
    for (const Outcome& outcome : findings.outcomes) {
      const bool alone = outcome.configuration.members.size() == 1;
      if (alone || allows(outcome.configuration)) {
        outcomes.push_back(outcome);
        shares = shares || !alone;
      }
    }
    if (shares && outcomes.size() < findings.outcomes.size()) {
      fronts.push_back({among, plans_on_front(outcomes, findings)});
    }
  };
  add("pairs", [](const Configuration& group) { return group.members.size() == 2; });
  add("streams", [](const Configuration& group) { return group.mechanism == Mechanism::streams; });
  return fronts;
}

std::string trade_in_words(const std::vector<Course>& plans) {
  if (plans.size() == 1) {
    return "Among the plans that the trials allow, the one with the least energy is also the "
           "fastest, so there is nothing to trade.";
  }
  const auto percent = [](double more, double less) {
    const double points = 100 * (more / less - 1);
    return points < 0.05 ? "under 0.1%" : fmt::format("{:.1f}%", points);
  };
  const Totals& frugal = plans.front().totals;
  const Totals& fast = plans.back().totals;
  return fmt::format(
      "Among the plans that the trials allow, the fastest is predicted to use {} more energy than "
      "the most frugal, which takes {} longer. The option --min-throughput picks a plan between "
      "them.",
      percent(fast.energy_j, frugal.energy_j), percent(frugal.time_s, fast.time_s));
}

html::Figure plans_figure(const std::vector<Front>& fronts, const Findings& findings) {
  html::Figure figure{.id = "front-plans",
                      .chart = "plan_front",
                      .title = "Whole plans",
                      .origin = findings.executed() ? findings.label(true, true)
                                                    : findings.label(fronts.front().plans.front()),
                      .half_width = true,
                      .columns = ratio_columns({"among", "plan", "time_s", "energy_j"})};
  const auto add = [&](html::Cell among, const std::string& name, const Course& course) {
    figure.rows.push_back(
        ratio_row({std::move(among), name, course.totals.time_s, course.totals.energy_j},
                  course.ratios, course.runs == 0, findings.origin_of(course)));
  };
  for (const Front& front : fronts) {
    for (const Course& course : front.plans) {
      add(front.among, course.name, course);
    }
  }
  if (findings.executed()) {
    add({}, "as run", findings.verdict.plan);
  }
  figure.caption =
      "A hollow point is predicted: the plan of least energy at its throughput, for all the work. "
      "The dashed lines cross at back-to-back. " +
      about_intervals(figure, "energy_ratio_ci");
  return figure;
}

html::Figure groups_figure(const Findings& findings) {
  std::vector<std::pair<Ratios, const Outcome*>> groups;
  for (const Outcome& outcome : findings.outcomes) {
    if (outcome.configuration.members.size() > 1 &&
        admissible(outcome, findings.references, findings.verdict.goal)) {
      groups.emplace_back(ratios_of(outcome, findings.references), &outcome);
    }
  }
  std::ranges::sort(groups, {}, [](const auto& group) {
    return std::pair(-group.first.throughput.mean, group.first.energy.mean);
  });

  html::Figure figure{.id = "front-groups",
                      .chart = "group_front",
                      .title = "Single groups",
                      .half_width = true,
                      .columns = ratio_columns({"configuration", "mechanism", "on_front"})};
  const std::size_t stride = 1 + groups.size() / kMostPoints;
  std::set<bool> predicted;
  double least_energy = INFINITY;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto& [ratios, outcome] = groups[i];
    const bool on_front = ratios.energy.mean < least_energy;
    least_energy = std::min(least_energy, ratios.energy.mean);
    if (on_front || i % stride == 0) {
      const Configuration& group = outcome->configuration;
      const bool guessed = findings.rests_on_prediction(*outcome);
      predicted.insert(guessed);
      figure.rows.push_back(
          ratio_row({members_in_words(group), to_string(group.mechanism), on_front}, ratios,
                    guessed, findings.origin_of(*outcome)));
    }
  }
  figure.origin = findings.label(predicted.contains(false), predicted.contains(true));
  figure.caption =
      "Each point is one configuration while all its members run. None beats those on the front in "
      "both respects. " +
      about_intervals(figure, "energy_ratio_ci", "Those have their 95% intervals.");
  if (stride > 1) {
    figure.caption += fmt::format(" Of the others, one in {} is shown.", stride);
  }
  return figure;
}

}  // namespace

html::Section front_section(const Findings& findings) {
  html::Section section{.id = "front", .title = "Energy against throughput"};
  const std::vector<Front> fronts = fronts_of(findings);
  const std::vector<Course>& plans = fronts.front().plans;
  const html::Figure groups = groups_figure(findings);
  if (plans.size() == 1 && groups.rows.empty()) {
    return section;
  }
  section.blocks = {html::Paragraph{trade_in_words(plans)}, plans_figure(fronts, findings)};
  if (!groups.rows.empty()) {
    section.blocks.emplace_back(groups);
  }
  return section;
}

}  // namespace cowatt::study_page
