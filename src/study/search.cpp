#include "study/search.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "model/model.hpp"
#include "sharing/green.hpp"
#include "sharing/streams.hpp"
#include "study/confirm.hpp"

namespace cowatt {
namespace {

using Group = std::vector<std::string>;
/// Merit at the plan's prices, the highest first.
template <typename Item>
using Ranking = std::multimap<double, Item, std::greater<>>;

constexpr std::size_t kTrialsPerRound = 6;
/// How many of the best groups of each size are grown.
constexpr std::size_t kParents = 20;
/// The splits of each group that are offered to the planner.
constexpr std::size_t kSplitsPerGroup = 12;
/// Predicted rates get this part of their intervals added, so that what may be good is tried.
constexpr double kOptimism = 0.2;

double merit(const Outcome& outcome, const Decision& decision, const Goal& goal) {
  return admissible(outcome, decision.references, goal) ? decision.solution.prices.merit(outcome)
                                                        : 0;
}

/// The tried groups of `size`.
Ranking<Group> tried_groups(const Decision& decision, const Goal& goal, std::size_t size) {
  std::map<Group, double> merits;
  for (const Outcome& outcome : decision.outcomes) {
    if (outcome.configuration.members.size() == size) {
      double& best = merits[outcome.configuration.workloads()];
      best = std::max(best, merit(outcome, decision, goal));
    }
  }
  Ranking<Group> ranking;
  for (const auto& [group, best] : merits) {
    ranking.emplace(best, group);
  }
  return ranking;
}

std::set<Group> tried_pairs(const Lab& lab, const Decision& decision) {
  std::set<Group> pairs;
  for (const auto& [best, pair] : tried_groups(decision, lab.options.goal, 2)) {
    pairs.insert(pair);
  }
  return pairs;
}

std::set<Group> grown_groups(const Lab& lab, const Decision& decision) {
  std::set<Group> grown;
  for (int size = 2; size < lab.options.largest_group; ++size) {
    std::size_t parents = 0;
    for (const auto& [best, parent] : tried_groups(decision, lab.options.goal, size)) {
      if (++parents > kParents) {
        break;
      }
      for (const std::string& newcomer : lab.rig.names()) {
        Group group = parent;
        const auto place = std::ranges::lower_bound(group, newcomer);
        if (place == group.end() || *place != newcomer) {
          group.insert(place, newcomer);
          grown.insert(std::move(group));
        }
      }
    }
  }
  return grown;
}

/// Adds hopeful predictions for the most promising untried configurations of `group`.
void add_hopes(const Lab& lab, const Model& model, const Decision& decision, const Group& group,
               std::vector<Outcome>& outcomes) {
  const GpuInfo& gpu = lab.rig.info();
  Ranking<Outcome> hopes;
  for (const Configuration& configuration :
       lab.options.green ? all_splits(gpu, group) : std::vector{on_streams(gpu, group)}) {
    if (!lab.logbook.settled(configuration)) {
      Outcome hope = model.predict(configuration).outcome;
      for (Estimate& rate : hope.rates_per_s) {
        rate.mean += kOptimism * std::min(*rate.ci, 0.3 * rate.mean);
      }
      hopes.emplace(merit(hope, decision, lab.options.goal), std::move(hope));
    }
  }
  for (std::size_t taken = 0; taken < kSplitsPerGroup && !hopes.empty(); ++taken) {
    outcomes.push_back(std::move(hopes.extract(hopes.begin()).mapped()));
  }
}

using GroupsToTry = std::set<Group> (*)(const Lab&, const Decision&);

/// The untried phases of the plan that would be best if the hopes came true, the longest first.
Ranking<Configuration> worth_trying(const Lab& lab, GroupsToTry groups) {
  const Decision known = decide(lab.logbook.surveyed(), lab.options.goal);
  const Model model(lab.logbook.trials());
  std::vector<Outcome> outcomes = known.outcomes;
  for (const Group& group : groups(lab, known)) {
    add_hopes(lab, model, known, group, outcomes);
  }
  Ranking<Configuration> untried;
  const Decision hoped = decide(std::move(outcomes), lab.options.goal);
  for (const Phase& phase : hoped.solution.plan.phases) {
    if (phase.outcome.origin == Origin::predicted) {
      untried.emplace(phase.seconds, phase.outcome.configuration);
    }
  }
  return untried;
}

void search(Lab& lab, std::string_view stage, GroupsToTry groups) {
  for (std::size_t budget = 0; (budget = search_budget(lab, stage)) > 0;) {
    std::vector<Configuration> round;
    for (const auto& [seconds, configuration] : worth_trying(lab, groups)) {
      if (round.size() < std::min(budget, kTrialsPerRound)) {
        round.push_back(configuration);
      }
    }
    if (round.empty()) {
      break;
    }
    lab.measure(std::move(round), stage);
  }
  lab.pacer.expect(stage, 0);
}

}  // namespace

std::size_t search_budget(const Lab& lab, std::string_view stage) {
  const StudyOptions& options = lab.options;
  const bool refining = stage == stage::kRefine;
  const std::size_t workloads = lab.rig.names().size();
  const bool possible =
      options.given_splits.empty() &&
      (refining ? options.green && workloads >= 2 : options.largest_group > 2 && workloads > 2);
  const std::size_t allowed = refining ? options.refine_trials : options.group_trials;
  return possible ? allowed - std::min(allowed, lab.logbook.count(stage)) : 0;
}

void refine_pairs(Lab& lab) { search(lab, stage::kRefine, tried_pairs); }

void grow_groups(Lab& lab) { search(lab, stage::kGrow, grown_groups); }

}  // namespace cowatt
