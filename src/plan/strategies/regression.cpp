// As in KACE, a linear regression on the members' solo counters tells how well a pair will do. It
// is learnt from the pairs that were tried, and the best pairs are then taken greedily.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "model/least_squares.hpp"
#include "model/metrics.hpp"
#include "plan/group_plan.hpp"
#include "plan/group_run.hpp"
#include "plan/strategies/strategies.hpp"

namespace cowatt {
namespace {

constexpr std::size_t kLeastPairs = 6;
/// The gains that the regression cannot explain, and its coefficients, are expected to be this big.
constexpr double kNoise = 0.05;
constexpr double kCoefficient = 0.2;
constexpr int kSteps = 5;

/// Each from 0 to 1.
using Counts = std::array<double, 6>;
/// A constant, and each count's mean and difference: the same whichever member comes first.
using Features = std::array<double, 1 + 2 * std::tuple_size_v<Counts>>;

std::vector<Counts> counts_of(const Menu& menu) {
  double most_w = 0;
  for (const auto& [workload, reference] : menu.references()) {
    most_w = std::max(most_w, reference.power_w.mean);
  }
  std::vector<Counts> counts;
  for (const std::size_t workload : menu.everyone()) {
    const Profile& p = *menu[workload].profile;
    counts.push_back({p.busy, p.occupancy, p.dram, p.tensor, p.alu,
                      menu[workload].reference->power_w.mean / most_w});
  }
  return counts;
}

Features features_of(const Counts& a, const Counts& b) {
  Features features{1};
  for (std::size_t i = 0; i < a.size(); ++i) {
    features[1 + 2 * i] = (a[i] + b[i]) / 2;
    features[2 + 2 * i] = std::abs(a[i] - b[i]);
  }
  return features;
}

double estimate_gain(const Features& features, std::span<const double> coefficients) {
  return std::inner_product(features.begin(), features.end(), coefficients.begin(), 0.0);
}

struct Example {
  Features features;
  /// The logarithm of the factor by which the pair's best trial beats back-to-back.
  double gain = 0;
};

std::vector<Example> examples_of(const Menu& menu, std::span<const Counts> counts) {
  std::vector<Example> examples;
  for (const auto& [lineup, outcomes] : menu.known()) {
    std::vector<double> ratios;
    for (const Outcome* outcome : outcomes) {
      if (lineup.size() == 2 && outcome->origin != Origin::predicted) {
        const Comparison ratio = metrics_of(*outcome, menu.references()).comparison;
        ratios.push_back(
            figure_of({1 / ratio.throughput, ratio.energy_ratio}, menu.goal().objective));
      }
    }
    if (!ratios.empty()) {
      examples.push_back(
          {features_of(counts[lineup[0]], counts[lineup[1]]), -std::log(std::ranges::min(ratios))});
    }
  }
  return examples;
}

std::vector<double> learn(const std::vector<Example>& examples) {
  std::vector<std::size_t> all(std::tuple_size_v<Features>);
  std::iota(all.begin(), all.end(), 0);
  return fit({.priors = std::vector(all.size(), kCoefficient),
              .uses = std::vector(examples.size(), all),
              .errors =
                  [&](std::size_t k, std::span<const double> coefficients) {
                    const Example& example = examples[k];
                    return std::vector{
                        (example.gain - estimate_gain(example.features, coefficients)) / kNoise};
                  }},
             kSteps);
}

}  // namespace

Solution plan_regression(const Menu& menu) {
  const std::vector<Counts> counts = counts_of(menu);
  const std::vector<Example> examples = examples_of(menu, counts);
  if (examples.size() < kLeastPairs) {
    Solution solution = plan_complement(menu);
    solution.notes.push_back(
        fmt::format("regression needs trials of {} pairs to learn from and has {}, so it pairs as "
                    "complement does",
                    kLeastPairs, examples.size()));
    return solution;
  }
  const std::vector<double> coefficients = learn(examples);
  std::vector<std::tuple<double, std::size_t, std::size_t>> best_first;
  for (std::size_t a = 0; a < menu.size(); ++a) {
    for (std::size_t b = a + 1; b < menu.size(); ++b) {
      if (const double gain = estimate_gain(features_of(counts[a], counts[b]), coefficients);
          gain > 0) {
        best_first.emplace_back(-gain, a, b);
      }
    }
  }
  std::ranges::sort(best_first);
  std::vector<bool> taken(menu.size());
  std::vector<Lineup> pairs;
  for (const auto& [loss, a, b] : best_first) {
    if (!taken[a] && !taken[b] && can_share(menu, {a, b})) {
      taken[a] = taken[b] = true;
      pairs.push_back({a, b});
    }
  }
  Solution solution = plan_groups(menu, pairs);
  note_guessed_dram(menu, solution);
  return solution;
}

}  // namespace cowatt
