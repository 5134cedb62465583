#include "report/plan_basis.hpp"

#include <algorithm>

#include "workloads/user/command_workload.hpp"

namespace cowatt {
namespace {

bool is_group(const Outcome& outcome) { return outcome.configuration.members.size() > 1; }

}  // namespace

bool any_observed(const References& references) {
  return std::ranges::any_of(references, [](const auto& reference) {
    return reference.second.origin != Origin::predicted;
  });
}

std::set<std::string> commands_in(std::span<const Trial> trials) {
  std::set<std::string> commands;
  for (const Trial& trial : trials) {
    for (std::size_t i = 0; i < trial.results.size(); ++i) {
      if (trial.results[i].parameters.starts_with(kCommandParameter)) {
        commands.insert(trial.configuration.members[i].workload);
      }
    }
  }
  return commands;
}

std::string against_predicting(std::span<const Trial> trials, std::span<const Outcome> outcomes,
                               const References& references) {
  if (!any_observed(references)) {
    return "no workload was measured alone, so the model predicts nothing";
  }
  if (!commands_in(trials).empty()) {
    return "the model plans for streams and green contexts, which cannot hold a command, so the "
           "plan is made of the trials alone";
  }
  // Work that was only ever shared between processes may have no way to run in one.
  const auto in_one_process = [](const Outcome& outcome) {
    const Mechanism mechanism = outcome.configuration.mechanism;
    return is_group(outcome) && (mechanism == Mechanism::streams || mechanism == Mechanism::green);
  };
  if (std::ranges::any_of(outcomes, is_group) && std::ranges::none_of(outcomes, in_one_process)) {
    return "the model plans for streams and green contexts, which no group in these trials used, "
           "so the plan is made of the trials alone";
  }
  return {};
}

std::vector<std::string> arrival_of(std::vector<std::string> named, std::span<const Trial> trials) {
  std::set<std::string> seen(named.begin(), named.end());
  for (const Trial& trial : trials) {
    for (const Member& member : trial.configuration.members) {
      if (seen.insert(member.workload).second) {
        named.push_back(member.workload);
      }
    }
  }
  return named;
}

}  // namespace cowatt
