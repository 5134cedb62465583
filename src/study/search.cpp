#include "study/search.hpp"

#include <algorithm>
#include <map>

#include "model/rough_guess.hpp"
#include "plan/planner.hpp"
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
constexpr std::size_t kParents = 16;
/// Only a merit above 1 improves the plan; this leaves a margin for the guess.
constexpr double kPromising = 0.99;

/// The state of the search at the start of a round.
class Outlook {
 public:
  explicit Outlook(const Lab& lab) : lab_(lab) {
    for (const Outcome& outcome : decision_.outcomes) {
      double& best = best_merits_[outcome.configuration.workloads()];
      best = std::max(best, merit(outcome));
    }
  }

  /// The tried groups of `size`.
  [[nodiscard]] Ranking<Group> groups(std::size_t size) const {
    Ranking<Group> ranking;
    for (const auto& [group, best] : best_merits_) {
      if (group.size() == size) {
        ranking.emplace(best, group);
      }
    }
    return ranking;
  }

  /// Adds the most promising untried configuration of `group`, if it has one.
  void propose(const Group& group, double parent_merit, Ranking<Configuration>& proposals) const {
    const GpuInfo& gpu = lab_.rig.info();
    if (!lab_.options.green) {
      // Nothing here can guess how streams will take turns, so the best parents go first.
      if (const auto together = on_streams(gpu, group); !lab_.logbook.settled(together)) {
        proposals.emplace(parent_merit, together);
      }
      return;
    }
    double highest = 0;
    std::optional<Configuration> best;
    for (Configuration& split : all_splits(gpu, group)) {
      if (const double value = merit(guess_.of(split));
          value > highest && !lab_.logbook.settled(split)) {
        highest = value;
        best = std::move(split);
      }
    }
    if (best) {
      proposals.emplace(highest, std::move(*best));
    }
  }

 private:
  [[nodiscard]] double merit(const Outcome& outcome) const {
    return admissible(outcome, decision_.references, lab_.options.goal)
               ? decision_.solution.prices.merit(outcome)
               : 0;
  }

  const Lab& lab_;
  Decision decision_ = decide(lab_.logbook.surveyed(), lab_.options.goal);
  RoughGuess guess_{decision_.outcomes};
  std::map<Group, double> best_merits_;
};

Ranking<Configuration> further_splits(const Lab& lab) {
  const Outlook outlook(lab);
  Ranking<Configuration> proposals;
  for (const auto& [merit, pair] : outlook.groups(2)) {
    outlook.propose(pair, merit, proposals);
  }
  return proposals;
}

Ranking<Configuration> larger_groups(const Lab& lab) {
  const Outlook outlook(lab);
  std::map<Group, double> grown;
  for (int size = 2; size < lab.options.largest_group; ++size) {
    std::size_t parents = 0;
    for (const auto& [merit, parent] : outlook.groups(size)) {
      if (++parents > kParents) {
        break;
      }
      for (const std::string& newcomer : lab.rig.names()) {
        Group group = parent;
        const auto place = std::ranges::lower_bound(group, newcomer);
        if (place == group.end() || *place != newcomer) {
          group.insert(place, newcomer);
          grown.emplace(std::move(group), merit);
        }
      }
    }
  }
  Ranking<Configuration> proposals;
  for (const auto& [group, parent_merit] : grown) {
    outlook.propose(group, parent_merit, proposals);
  }
  return proposals;
}

void search(Lab& lab, std::string_view stage, Ranking<Configuration> (*propose)(const Lab&)) {
  for (std::size_t budget = 0; (budget = search_budget(lab, stage)) > 0;) {
    std::vector<Configuration> round;
    for (const auto& [merit, configuration] : propose(lab)) {
      if (merit >= kPromising && round.size() < std::min(budget, kTrialsPerRound)) {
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

void refine_pairs(Lab& lab) { search(lab, stage::kRefine, further_splits); }

void grow_groups(Lab& lab) { search(lab, stage::kGrow, larger_groups); }

}  // namespace cowatt
