#include "model/metrics.hpp"

#include <gmock/gmock.h>

#include "plan/example_outcomes.hpp"

namespace cowatt {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;

class Metrics : public testing::Test {
 protected:
  std::vector<Outcome> outcomes = test::triad_and_nbody();
  References references = find_references(outcomes);
  Plan plan{.phases = {{outcomes[2], 1.25}, {outcomes[0], 0.25}},
            .work = {{"nbody", 10}, {"triad", 1000}}};
};

TEST_F(Metrics, OfAGroupFollowTheDefinitions) {
  const OutcomeMetrics metrics = metrics_of(outcomes[2], references);
  const double ratio = 560 / (0.6 * 600 + 0.8 * 400);
  EXPECT_THAT(metrics.progress, ElementsAre(DoubleEq(0.6), DoubleEq(0.8)));
  EXPECT_DOUBLE_EQ(metrics.antt, (1 / 0.6 + 1 / 0.8) / 2);
  EXPECT_DOUBLE_EQ(metrics.fairness, 0.75);
  EXPECT_DOUBLE_EQ(metrics.comparison.throughput, 1.4);
  EXPECT_DOUBLE_EQ(metrics.comparison.energy_ratio, ratio);
  EXPECT_DOUBLE_EQ(metrics.comparison.edp_ratio, ratio / 1.4);
  EXPECT_DOUBLE_EQ(metrics.comparison.ed2p_ratio, ratio / 1.96);
  EXPECT_FALSE(metrics.comparison.saving);
}

TEST_F(Metrics, ShareOutExactlyTheGroupsPowerAndCallItAnEstimate) {
  const OutcomeMetrics group = metrics_of(outcomes[2], references);
  EXPECT_DOUBLE_EQ(6 * group.joules_per_unit[0] + 800 * group.joules_per_unit[1], 560);
  EXPECT_TRUE(group.joules_are_estimates);

  const OutcomeMetrics solo = metrics_of(test::outcome_of({{"nbody", 5}}, 350), references);
  EXPECT_THAT(solo.joules_per_unit, ElementsAre(DoubleEq(70)));
  EXPECT_FALSE(solo.joules_are_estimates);
}

TEST_F(Metrics, SplitTheSavingAtIdlePower) {
  const SavingSplit group = metrics_of(outcomes[2], references, 100).comparison.saving.value();
  EXPECT_NEAR(group.idle, 40.0 / 680, 1e-12);
  EXPECT_NEAR(group.rest, 80.0 / 680, 1e-12);

  const SavingSplit whole = compare(totals_of(plan), {2, 1000}, 100).saving.value();
  EXPECT_NEAR(whole.idle, 0.05, 1e-12);
  EXPECT_NEAR(whole.rest, 0.10, 1e-12);
}

TEST_F(Metrics, CountWaitingAsLatency) {
  EXPECT_DOUBLE_EQ(latency_of(plan, references), (1.25 + 1.5) / 2);
  std::swap(plan.phases[0], plan.phases[1]);
  EXPECT_DOUBLE_EQ(latency_of(plan, references), 1.5);
}

TEST_F(Metrics, TakeTheLeastTrustworthyOrigin) {
  EXPECT_EQ(trials_origin(plan, references), Origin::measured);
  plan.phases[0].outcome.origin = Origin::predicted;
  EXPECT_EQ(trials_origin(plan, references), Origin::predicted);
  references.at("triad").origin = Origin::simulated;
  EXPECT_EQ(trials_origin(plan, references), Origin::simulated);
}

}  // namespace
}  // namespace cowatt
