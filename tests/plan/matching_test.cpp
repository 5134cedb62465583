#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <random>
#include <set>

#include "plan/example_outcomes.hpp"
#include "plan/knowledge.hpp"
#include "plan/weighted_matching.hpp"

namespace cowatt {
namespace {

using test::outcome_of;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

int between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

using Matrix = std::vector<std::vector<double>>;

double heaviest(const Matrix& weights, unsigned left, std::vector<double>& memo) {
  if (left != 0 && memo[left] < 0) {
    const int first = std::countr_zero(left);
    const unsigned rest = left & (left - 1);
    memo[left] = heaviest(weights, rest, memo);
    for (std::size_t other = 0; other < weights.size(); ++other) {
      if ((rest >> other & 1) != 0) {
        memo[left] = std::max(memo[left],
                              weights[first][other] + heaviest(weights, rest ^ 1U << other, memo));
      }
    }
  }
  return left == 0 ? 0 : memo[left];
}

// Few distinct weights and nearly additive ones make blossoms nest and open again.
TEST(WeightedMatching, EqualsBruteForce) {
  std::mt19937 random(1);
  for (int graph = 0; graph < 1500; ++graph) {
    const std::size_t count = random() % 16;
    const auto levels = 2 + random() % (graph % 2 == 0 ? 6 : 200);
    const auto density = 1 + random() % 4;
    std::vector<double> own(count);
    std::ranges::generate(own, [&] { return graph % 3 == 0 ? random() % (3 * levels) : 0; });
    Matrix weights(count, std::vector<double>(count));
    for (std::size_t a = 0; a < count; ++a) {
      for (std::size_t b = a + 1; b < count; ++b) {
        const double weight = own[a] + own[b] + static_cast<double>(random() % levels);
        weights[a][b] = random() % 4 < density ? weight : -1;
      }
    }
    double sum = 0;
    std::set<std::size_t> matched;
    for (const auto& [a, b] : maximum_weight_matching(
             count, [&](std::size_t i, std::size_t j) { return weights[i][j]; })) {
      ASSERT_TRUE(matched.insert(a).second && matched.insert(b).second && weights[a][b] > 0);
      sum += weights[a][b];
    }
    std::vector<double> memo(std::size_t{1} << count, -1);
    ASSERT_EQ(sum, heaviest(weights, (1U << count) - 1, memo)) << "graph " << graph;
  }
}

/// The totals of every way to give each of `left` one partner or none.
void all_matchings(std::span<const Outcome> outcomes, const References& references,
                   const Goal& goal, const std::set<std::string>& left, Totals so_far,
                   std::vector<Totals>& all) {
  if (left.empty()) {
    all.push_back(so_far);
    return;
  }
  for (const Outcome& outcome : outcomes) {
    const std::vector<std::string> names = outcome.configuration.workloads();
    const bool alone = names.size() == 1;
    if (names[0] != *left.begin() || !left.contains(names.back()) ||
        !admissible(outcome, references, goal) ||
        (alone && outcome.configuration != references.at(names[0]).configuration)) {
      continue;
    }
    const std::vector<double> p = progress_of(outcome, references);
    const auto work_s = [&](std::size_t i) { return goal.work_s.of(names[i]).value_or(1); };
    const double shared_s = alone ? 0 : std::min(work_s(0) / p[0], work_s(1) / p[1]);
    Totals totals{so_far.time_s + shared_s, so_far.energy_j + shared_s * outcome.power_w.mean};
    std::set<std::string> rest = left;
    for (std::size_t i = 0; i < names.size(); ++i) {
      totals.time_s += work_s(i) - shared_s * p[i];
      totals.energy_j += (work_s(i) - shared_s * p[i]) * references.at(names[i]).power_w.mean;
      rest.erase(names[i]);
    }
    all_matchings(outcomes, references, goal, rest, totals, all);
  }
}

RC_GTEST_PROP(Matching, EqualsBruteForceAndLiesBetweenTheOthers, ()) {
  const int count = between(1, 7);
  std::vector<Outcome> outcomes;
  std::set<std::string> names;
  Goal goal{.objective = static_cast<Objective>(between(0, 2))};
  for (int i = 0; i < count; ++i) {
    const std::string name = "w" + std::to_string(i);
    outcomes.push_back(outcome_of({{name, 20}}, 50.0 * between(4, 14)));
    goal.work_s.named[name] = between(1, 4);
    goal.max_slowdown.named[name] = between(2, 12);
    for (const std::string& other : names) {
      for (int split = between(0, 2); split > 0; --split) {
        outcomes.push_back(outcome_of(
            {{other, 1.0 * between(4, 19), split}, {name, 1.0 * between(4, 19), 3 - split}},
            50.0 * between(4, 14)));
      }
    }
    names.insert(name);
  }
  const References references = find_references(outcomes);
  std::vector<Totals> all;
  all_matchings(outcomes, references, goal, names, {}, all);
  const double baseline_s = back_to_back(references, goal).time_s();
  const double highest = baseline_s / std::ranges::min(all, {}, &Totals::time_s).time_s;
  const auto plan = [&](std::string_view strategy) {
    return plan_with(strategy, Partition::searched, outcomes, references, nullptr, goal).plan;
  };
  goal.min_throughput = highest * 1.001;
  RC_ASSERT_THROWS_AS(plan("matching"), Unreachable);
  goal.min_throughput = 1 + (highest - 1) * between(0, 4) / 4;
  if (between(0, 1) == 0) {
    goal.min_throughput.reset();
  }

  double least = 1e300;
  for (const auto& [time_s, energy_j] : all) {
    if (fast_enough(time_s, baseline_s, goal)) {
      least = std::min(least, std::array{energy_j, time_s, energy_j * time_s}.at(
                                  static_cast<std::size_t>(goal.objective)));
    }
  }
  const auto cost = [&](std::string_view strategy) {
    return test::cost_of(plan(strategy), references, goal.objective);
  };
  RC_ASSERT(std::abs(cost("matching") / least - 1) < 1e-8);
  RC_ASSERT(cost("optimal") < least * (1 + 1e-5));
  goal.min_throughput.reset();
  for (const char* simple : {"random", "first-come", "bandwidth", "complement", "regression"}) {
    RC_ASSERT(cost(simple) > cost("matching") * (1 - 1e-8));
  }
  goal.objective = Objective::latency;
  RC_ASSERT(cost("matching") < latency_of(back_to_back(references, goal), references) + 1e-9);
}

/// Workloads a, b, c and so on, with every pair and triple known.
class Partners : public testing::Test {
 protected:
  /// A pair does the better, the more its members differ in their use of DRAM.
  void add(const std::vector<double>& drams) {
    for (const double dram : drams) {
      const std::string name(1, static_cast<char>('a' + profiles.size()));
      known.push_back(outcome_of({{name, 1}}, 500));
      for (std::size_t i = 0; i < profiles.size(); ++i) {
        const double p = 0.45 + 0.4 * std::abs(profiles[i].dram - dram);
        known.push_back(outcome_of({{profiles[i].workload, p}, {name, p}}, 500));
        for (std::size_t j = i + 1; j < profiles.size(); ++j) {
          known.push_back(outcome_of(
              {{profiles[i].workload, 0.4}, {profiles[j].workload, 0.4}, {name, 0.4}}, 500));
        }
      }
      profiles.push_back({.workload = name, .dram = dram, .dram_load = dram, .alu = 1 - dram});
    }
  }

  std::vector<std::string> groups(std::string_view strategy, Scope scope = {}) {
    scope.profiles = profiles;
    const Solution solution =
        plan_with(strategy, Partition::searched, known, find_references(known), nullptr, {}, scope);
    notes = solution.notes;
    std::vector<std::string> found;
    for (const Phase& phase : solution.plan.phases) {
      std::string group;
      for (const Member& member : phase.outcome.configuration.members) {
        group += member.workload;
      }
      found.push_back(group);
    }
    std::ranges::sort(found);
    return found;
  }

  void forget(const std::vector<std::string>& group) {
    std::erase_if(known, [&](const Outcome& o) { return o.configuration.workloads() == group; });
  }

  std::vector<Outcome> known;
  std::vector<Profile> profiles;
  std::vector<std::string> notes;
};

TEST_F(Partners, FirstComeFollowsTheQueueAndPassesOverWhatCannotShare) {
  add({0.9, 0.8, 0.1, 0.2, 0.5});
  EXPECT_THAT(groups("first-come"), ElementsAre("ab", "cd", "e"));
  EXPECT_THAT(groups("first-come", {.arrival = {"e", "b"}}), ElementsAre("ac", "be", "d"));
  forget({"a", "b"});
  EXPECT_THAT(groups("first-come"), ElementsAre("ac", "bd", "e"));
}

TEST_F(Partners, RandomDependsOnTheSeedAlone) {
  add({0.9, 0.8, 0.1, 0.2});
  std::set<std::vector<std::string>> seen;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    seen.insert(groups("random", {.seed = seed}));
    EXPECT_EQ(groups("random", {.seed = seed}), groups("random", {.seed = seed}));
  }
  EXPECT_EQ(seen.size(), 3);
}

TEST_F(Partners, BandwidthFillsDramAndComplementJoinsTheExtremes) {
  add({0.95, 0.6, 0.1, 0.25, 0.5});
  EXPECT_THAT(groups("bandwidth"), ElementsAre("a", "bcd", "e"));
  EXPECT_THAT(groups("bandwidth", {.largest_group = 2}), ElementsAre("a", "bd", "ce"));
  EXPECT_THAT(groups("complement"), ElementsAre("ac", "bd", "e"));
  EXPECT_TRUE(notes.empty());
}

TEST_F(Partners, RegressionLearnsFromTrialsOrSaysThatItCannot) {
  add({0.9, 0.85, 0.1});
  EXPECT_THAT(groups("regression"), ElementsAre("ac", "b"));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("has 3, so it pairs as complement does")));

  // Here like does well with like, which no rule of thumb expects.
  add({0.15, 0.5, 0.52});
  for (Outcome& outcome : known) {
    if (outcome.rates_per_s.size() == 2) {
      outcome.rates_per_s.assign(2, {1.2 - outcome.rates_per_s[0].mean});
    }
  }
  EXPECT_THAT(groups("regression"), UnorderedElementsAre("ab", "cd", "ef"));
  EXPECT_TRUE(notes.empty());
}

}  // namespace
}  // namespace cowatt
