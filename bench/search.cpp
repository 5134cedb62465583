// Replays the active search on an exhaustive recording, which stands in for the GPU. Needs no GPU.
// Usage: search_bench TRIALS.csv

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "recording.hpp"
#include "study/decision.hpp"

namespace {

using namespace cowatt;
using Trials = std::vector<Trial>;

struct Replay {
  std::size_t tried = 0;
  std::size_t recorded = 0;
  /// By how much the plan found costs more than the best of all recorded trials.
  double excess = 0;
};

/// The search sees the solo trials, and may ask for `budget` of the group trials, as a part of all.
Replay replay(const Trials& recording, Objective objective, double budget) {
  Trials known;
  std::map<Configuration, const Trial*> hidden;
  for (const Trial& trial : recording) {
    if (trial.results.size() == 1) {
      known.push_back(trial);
    } else {
      hidden.emplace(trial.configuration, &trial);
    }
  }
  Question question{.goal = {.objective = objective}, .scope = {.largest_group = 2}};
  question.scope.gpu = Physics(recording).card().gpu;
  question.scope.veto = [&](const Configuration& wanted) { return !hidden.contains(wanted); };

  Replay result{.recorded = hidden.size()};
  const auto most = static_cast<std::size_t>(budget * static_cast<double>(hidden.size()));
  for (bool asked = true; asked && result.tried < most;) {
    const auto round = worth_trying(known, question);
    asked = !round.empty();
    for (std::size_t i = 0; i < round.size() && result.tried < most; ++i, ++result.tried) {
      known.push_back(*hidden.at(round[i]));
    }
  }
  const auto cost = [&](const Trials& trials) {
    const Plan plan = decide(average_repeats(trials), question).solution.plan;
    return objective == Objective::energy ? plan.energy_j() : plan.time_s();
  };
  result.excess = cost(known) / cost(recording) - 1;
  return result;
}

void report(Trials recording) {
  // The survey alone: later stages were chosen with the model, and are no exhaustive answer.
  std::erase_if(recording, [](const Trial& trial) {
    return !trial.stage.empty() && trial.stage != "profile" && trial.stage != "groups";
  });
  fmt::print("{:28} {:>14} {:>22}\n", "Replayed search", "group trials", "above exhaustive plan");
  const auto print = [](const std::string& title, const Replay& result) {
    fmt::print("{:28} {:4} of {:3} {:3.0f}% {:19.2f}%\n", title, result.tried, result.recorded,
               100.0 * static_cast<double>(result.tried) / static_cast<double>(result.recorded),
               100 * result.excess);
  };
  print("energy", replay(recording, Objective::energy, 1));
  print("throughput", replay(recording, Objective::throughput, 1));
  for (const double budget : {0.15, 0.05, 0.025}) {
    print(fmt::format("energy, budget {:g}%", 100 * budget),
          replay(recording, Objective::energy, budget));
  }

  constexpr int kSubsets = 50;
  constexpr std::size_t kSubsetSize = 6;
  std::vector<std::string> names = workloads_of(find_references(average_repeats(recording)));
  std::mt19937 random(1);
  std::vector<double> excesses;
  std::vector<double> parts;
  for (int subset = 0; subset < kSubsets && names.size() > kSubsetSize; ++subset) {
    std::ranges::shuffle(names, random);
    const TrialFilter some{.workloads = {names.begin(), names.begin() + kSubsetSize}};
    const Replay result = replay(select_trials(recording, some).trials, Objective::energy, 0.15);
    excesses.push_back(100 * result.excess);
    parts.push_back(100.0 * static_cast<double>(result.tried) /
                    static_cast<double>(result.recorded));
  }
  if (!excesses.empty()) {
    fmt::print(
        "{} random sets of {} workloads, energy, budget 15%: {:.0f}% of the trials on average;\n"
        "{:.2f}% above on average, and {:.2f}% at most\n",
        kSubsets, kSubsetSize, estimate(parts).mean, estimate(excesses).mean,
        std::ranges::max(excesses));
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::on_recording(argc, argv, report); }
