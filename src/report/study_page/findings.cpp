#include "report/study_page/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "plan/strategy.hpp"
#include "report/plan_text.hpp"
#include "report/study_page/finished_study.hpp"

namespace cowatt::study_page {
namespace {

Origin origin_among(std::span<const Outcome> outcomes) {
  const auto [best, worst] = std::ranges::minmax_element(outcomes, {}, &Outcome::origin);
  return worst->origin == Origin::simulated ? worst->origin : best->origin;
}

/// The model takes nothing from predicted rows.
bool can_predict(const References& references) {
  return std::ranges::none_of(
      references, [](const auto& entry) { return entry.second.origin == Origin::predicted; });
}

/// Strategies predict streams and green contexts, which work that was only ever shared between
/// processes may have no way to use.
bool may_share_a_process(std::span<const Outcome> outcomes) {
  std::set<Mechanism> tried;
  for (const Outcome& outcome : outcomes) {
    if (outcome.configuration.members.size() > 1) {
      tried.insert(outcome.configuration.mechanism);
    }
  }
  return tried.empty() || tried.contains(Mechanism::streams) || tried.contains(Mechanism::green);
}

Verdict plan_from_trials(const Findings& findings, const Goal& goal) {
  const Solution solution = best_plan(findings.outcomes, findings.references, goal);
  return {.goal = goal,
          .plan = planned("plan", solution.plan, solution.baseline, findings.references),
          .baseline =
              planned("back_to_back", solution.baseline, solution.baseline, findings.references)};
}

Alternatives plan_alternatives(const Findings& findings, std::vector<std::string> arrival) {
  Alternatives alternatives;
  const References& references = findings.references;
  if (references.size() < 2 || references.size() > kMostWorkloads) {
    return alternatives;
  }
  Goal goal = findings.verdict.goal;
  if (!findings.verdict.goal_met) {
    goal.min_throughput.reset();
    goal.objective = Objective::throughput;
  }
  const Model* model =
      findings.model && may_share_a_process(findings.outcomes) ? &*findings.model : nullptr;
  for (const Trial& trial : findings.trials) {
    for (const Member& member : trial.configuration.members) {
      if (std::ranges::count(arrival, member.workload) == 0) {
        arrival.push_back(member.workload);
      }
    }
  }
  Scope scope{.larger_if_known = true, .arrival = std::move(arrival)};
  std::optional<Physics> physics;
  if (model == nullptr && can_predict(references)) {
    scope.profiles = physics.emplace(findings.trials).profiles();
  }
  const auto add = [&](std::vector<Course>& courses, std::string_view name,
                       std::string_view strategy, Partition partition) {
    try {
      const Solution solution =
          plan_with(strategy, partition, findings.outcomes, references, model, goal, scope);
      courses.push_back(planned(std::string(name), solution.plan, solution.baseline, references));
    } catch (const Unreachable&) {
      alternatives.too_slow.emplace_back(name);
    }
  };
  for (const Strategy& strategy : strategies()) {
    add(alternatives.strategies, strategy.name, strategy.name, Partition::searched);
  }
  // The rules differ only where SMs can be divided.
  if (model != nullptr && model->card().gpu.sms.groups > 0) {
    for (const Partition rule :
         {Partition::none, Partition::even, Partition::proportional, Partition::knee}) {
      add(alternatives.partitions, to_string(rule), "optimal", rule);
    }
    if (const Course* best = alternatives.optimal()) {
      alternatives.partitions.emplace_back(*best).name = to_string(Partition::searched);
    }
  }
  return alternatives;
}

}  // namespace

const Course* Alternatives::optimal() const {
  const auto found = std::ranges::find(strategies, "optimal", &Course::name);
  return found == strategies.end() ? nullptr : &*found;
}

Origin Findings::origin_of(const Outcome& outcome) const {
  Origin worst = std::max(origin, outcome.origin);
  for (const Member& member : outcome.configuration.members) {
    worst = std::max(worst, references.at(member.workload).origin);
  }
  return worst;
}

Origin Findings::origin_of(const Course& course) const {
  return course.runs > 0 ? origin : std::max(origin, Origin::predicted);
}

std::string Findings::label(bool any_observed, bool any_predicted) const {
  if (!any_predicted || origin == Origin::predicted) {
    return std::string(to_string(origin));
  }
  return any_observed ? fmt::format("{} and predicted", to_string(origin))
                      : fmt::format("predicted from {} trials", to_string(origin));
}

std::string Findings::label(const Course& course) const {
  if (course.runs > 0 || origin == Origin::simulated) {
    return label(course.runs > 0, course.runs == 0);
  }
  return std::string(computed_label(trials_origin(course.plan, references)));
}

Findings gather(std::vector<Trial> trials, std::span<const std::string> studies,
                const Request& request) {
  Findings findings{.trials = std::move(trials)};
  findings.outcomes = average_repeats(findings.trials);
  findings.references = find_references(findings.outcomes);
  findings.origin = origin_among(findings.outcomes);
  if (can_predict(findings.references) && !request.measured_only) {
    findings.model.emplace(findings.trials);
  }
  auto study = newest_fitting_study(studies, findings, request.goal, findings.warnings);
  findings.verdict =
      study ? std::move(*study) : plan_from_trials(findings, request.goal.value_or(Goal{}));
  findings.alternatives = plan_alternatives(findings, request.arrival);
  return findings;
}

}  // namespace cowatt::study_page
