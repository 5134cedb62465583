#include "plan/planner.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "model/metrics.hpp"
#include "plan/example_outcomes.hpp"
#include "plan/groups.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using test::outcome_of;
using testing::HasSubstr;

Solution solve(const std::vector<Outcome>& outcomes, const Goal& goal = {}) {
  return best_plan(outcomes, find_references(outcomes), goal);
}

auto takes(double time_s, double energy_j) {
  return testing::AllOf(testing::Property(&Plan::time_s, testing::DoubleNear(time_s, 1e-6)),
                        testing::Property(&Plan::energy_j, testing::DoubleNear(energy_j, 1e-4)));
}

/// Two workloads of 500 W, with a pair that does all the work for each given time and energy.
std::vector<Outcome> pairs_that_take(const std::vector<Totals>& choices) {
  std::vector outcomes{outcome_of({{"a", 1}}, 500), outcome_of({{"b", 1}}, 500)};
  for (const auto& [time_s, energy_j] : choices) {
    outcomes.push_back(outcome_of({{"a", 1 / time_s}, {"b", 1 / time_s}}, energy_j / time_s));
  }
  return outcomes;
}

TEST(Planner, CountsTheTailWhereOneMemberRunsAlone) {
  const Solution solution = solve(test::triad_and_nbody());
  EXPECT_THAT(solution.plan, takes(1.5, 850));
  EXPECT_THAT(solution.baseline, takes(2, 1000));
  ASSERT_EQ(solution.plan.phases.size(), 2);
  EXPECT_NEAR(solution.plan.phases[0].seconds, 1.25, 1e-9);
}

TEST(Planner, GivesEachObjectiveItsOwnPlan) {
  const auto outcomes = pairs_that_take({{1.1, 1000}, {1.2, 800}, {1.4, 720}, {1.9, 700}});
  EXPECT_THAT(solve(outcomes, {.objective = Objective::energy}).plan, takes(1.9, 700));
  EXPECT_THAT(solve(outcomes, {.objective = Objective::throughput}).plan, takes(1.1, 1000));
  EXPECT_THAT(solve(outcomes, {.objective = Objective::edp}).plan, takes(1.2, 800));
}

TEST(Planner, BreaksTiesByTheOtherQuantity) {
  const auto outcomes =
      pairs_that_take({{1.2, 900}, {1.2, 850}, {1.2, 950}, {1.8, 700}, {1.6, 700}, {1.7, 700}});
  EXPECT_THAT(solve(outcomes, {.objective = Objective::energy}).plan, takes(1.6, 700));
  EXPECT_THAT(solve(outcomes, {.objective = Objective::throughput}).plan, takes(1.2, 850));
  EXPECT_THAT(solve(outcomes, {.objective = Objective::latency}).plan, takes(1.2, 850));
}

TEST(Planner, ForLatencyLetsOneFinishFirstRatherThanBothLate) {
  EXPECT_THAT(solve(pairs_that_take({{1.6, 700}}), {.objective = Objective::latency}).plan,
              takes(2, 1000));
}

TEST(Planner, MixesConfigurationsToMeetAThroughput) {
  const Solution solution =
      solve(pairs_that_take({{1.2, 900}, {2, 700}}), {.min_throughput = 1.25});
  EXPECT_THAT(solution.plan, takes(1.6, 800));
  EXPECT_NEAR(solution.prices.per_second / solution.prices.per_joule, 250, 1e-6);
}

TEST(Planner, OffersAThroughputThatCanBeReached) {
  try {
    static_cast<void>(solve(test::triad_and_nbody(), {.min_throughput = 1.4}));
    FAIL() << "nothing thrown";
  } catch (const Unreachable& error) {
    EXPECT_NEAR(error.best(), 4.0 / 3, 1e-9);
    EXPECT_THAT(error.remedy(), HasSubstr("1.333 or less"));
    EXPECT_THAT(solve(test::triad_and_nbody(), {.min_throughput = error.best()}).plan,
                takes(1.5, 850));
  }
}

TEST(Planner, LetsANamedSlowdownLimitOverrideTheGeneralOne) {
  const auto outcomes = test::triad_and_nbody();
  EXPECT_THAT(solve(outcomes, {.max_slowdown = {.all = 1.25}}).plan, takes(2, 1000));
  EXPECT_THAT(solve(outcomes, {.max_slowdown = {.all = 1.25, .named = {{"nbody", 2}}}}).plan,
              takes(1.5, 850));
}

TEST(Planner, ScalesTheWork) {
  const Solution solution =
      solve(test::triad_and_nbody(), {.work_s = {.all = 3, .named = {{"triad", 4}}}});
  EXPECT_THAT(solution.plan, takes(5, 2800));
  EXPECT_EQ(solution.plan.phases.size(), 1);
  EXPECT_EQ(solution.plan.work.at("triad"), 4000);
}

TEST(Planner, FoldsANegligibleTailIntoAnotherPhase) {
  auto outcomes = pairs_that_take({});
  outcomes.push_back(outcome_of({{"a", 0.8}, {"b", 0.7999999}}, 500));
  const Plan plan = solve(outcomes).plan;
  ASSERT_EQ(plan.phases.size(), 1);
  EXPECT_NEAR(plan.phases[0].seconds * 0.7999999, 1, 1e-12);
}

TEST(Planner, KeepsAShortPhaseThatIsAllOfAWorkload) {
  const Goal goal{.work_s = {.named = {{"a", 1e-6}, {"b", 1e9}}}};
  const Plan plan = solve(pairs_that_take({}), goal).plan;
  ASSERT_EQ(plan.phases.size(), 2);
  EXPECT_NEAR(plan.phases[0].seconds, 1e-6, 1e-15);
}

TEST(Planner, OrdersManyPhasesShortestFirst) {
  std::vector<Outcome> outcomes;
  Goal goal;
  for (int i = 0; i < 30; ++i) {
    outcomes.push_back(outcome_of({{std::to_string(i), 1}}, 300));
    goal.work_s.named[std::to_string(i)] = 1 + (i * 7) % 30;
  }
  EXPECT_TRUE(std::ranges::is_sorted(solve(outcomes, goal).plan.phases, {}, &Phase::seconds));
}

TEST(Planner, SearchesForLatencyAmongManyWorkloads) {
  // Pairs (0, 1), (2, 3)... at 55% each raise throughput, but the last two are better apart.
  std::vector<Outcome> outcomes;
  for (int i = 0; i < 8; i += 2) {
    const std::string first = std::to_string(i);
    const std::string second = std::to_string(i + 1);
    outcomes.insert(outcomes.end(), {outcome_of({{first, 1}}, 300), outcome_of({{second, 1}}, 300),
                                     outcome_of({{first, 0.55}, {second, 0.55}}, 300)});
  }
  const auto latency = [&](Objective objective) {
    return latency_of(solve(outcomes, {.objective = objective}).plan, find_references(outcomes));
  };
  // The best plan shares in the first two pairs only.
  const double pair_s = 1 / 0.55;
  EXPECT_NEAR(latency(Objective::latency), (6 * pair_s + 4 * 2 * pair_s + 10) / 8, 1e-9);
  EXPECT_NEAR(latency(Objective::throughput), 2.5 * pair_s, 1e-9);
}

TEST(Planner, PricesAnOutcomeAboveOneWhereItWouldHelp) {
  const Prices prices = solve(test::triad_and_nbody()).prices;
  EXPECT_GT(prices.merit(outcome_of({{"nbody", 7}, {"triad", 800}}, 560)), 1);
  EXPECT_LT(prices.merit(outcome_of({{"nbody", 6}, {"triad", 800}}, 600)), 1);
  EXPECT_EQ(prices.merit(outcome_of({{"nbody", 10}, {"other", 1}}, 100)), 0);
}

TEST(Planner, PassesOverOutcomesOfOtherWorkloads) {
  const auto outcomes = test::triad_and_nbody();
  EXPECT_THAT(best_plan(outcomes, {{"triad", outcomes[1]}}, {}).plan, takes(1, 400));
}

TEST(Planner, RefusesASenselessGoal) {
  const auto refusal = [](const Goal& goal) {
    return test::error_of(Fault::input, [&] { return solve(test::triad_and_nbody(), goal); });
  };
  EXPECT_THAT(refusal({.work_s = {.all = 0}}), HasSubstr("--work 0 is out of range"));
  EXPECT_THAT(refusal({.work_s = {.named = {{"traid", 2}}}}), HasSubstr("did you mean 'triad'"));
  EXPECT_THAT(refusal({.max_slowdown = {.named = {{"triad", 0.9}}}}),
              HasSubstr("--max-slowdown triad=0.9 is out of range"));
  EXPECT_THAT(refusal({.min_throughput = std::nan("")}), HasSubstr("--min-throughput nan"));
  EXPECT_THAT(test::error_of(Fault::input, [] { return best_plan({}, {}, {}); }),
              HasSubstr("no workload"));
}

TEST(Groups, HoldTheBestTriedOutcomeOfEachGroupBestFirst) {
  auto outcomes = pairs_that_take({{1.2, 900}, {1.6, 800}, {1.1, 500}});
  outcomes.back().origin = Origin::predicted;
  outcomes.push_back(outcome_of({{"a", 0.5}, {"a", 0.5}}, 300));
  const auto powers = [&](const Goal& goal) {
    std::vector<double> powers_w;
    for (const Outcome& group : best_groups(outcomes, find_references(outcomes), goal)) {
      powers_w.push_back(std::round(group.power_w.mean));
    }
    return powers_w;
  };
  EXPECT_THAT(powers({}), testing::ElementsAre(300, 500));
  EXPECT_THAT(powers({.objective = Objective::throughput}), testing::ElementsAre(750, 300));
  EXPECT_THAT(powers({.max_slowdown = {.all = 1.5}}), testing::ElementsAre(750));
}

}  // namespace
}  // namespace cowatt
