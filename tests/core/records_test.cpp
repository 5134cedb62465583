#include <gmock/gmock.h>

#include <array>
#include <stdexcept>

#include "core/configuration.hpp"
#include "core/outcome.hpp"
#include "core/plan.hpp"
#include "core/statistics.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

Trial solo(const std::string& workload, double rate_per_s, double power_w) {
  return {.configuration = {.gpu = "G", .members = {{.workload = workload}}},
          .results = {{.rate_per_s = rate_per_s}},
          .power_w = power_w};
}

TEST(Statistics, UsesStudentsInterval) {
  const Estimate result = estimate(std::array{1.0, 2.0, 3.0, 4.0, 5.0});
  EXPECT_DOUBLE_EQ(result.mean, 3);
  EXPECT_NEAR(*result.ci, 2.776445 * 0.707107, 1e-5);
  EXPECT_TRUE(result.within(0.66));
  EXPECT_FALSE(result.within(0.65));
}

TEST(Statistics, OneSampleHasNoInterval) {
  EXPECT_FALSE(estimate(std::array{7.0}).ci);
  EXPECT_FALSE(estimate(std::array{7.0}).within(1));
  EXPECT_THROW(static_cast<void>(estimate({})), std::invalid_argument);
}

TEST(Statistics, RatioAddsRelativeErrorsInQuadrature) {
  const Estimate result = ratio({100, 3}, {50, 2});
  EXPECT_DOUBLE_EQ(result.mean, 2);
  EXPECT_DOUBLE_EQ(*result.ci, 0.1);
  EXPECT_FALSE(ratio({100, 3}, {.mean = 50}).ci);
}

TEST(Statistics, Median) {
  EXPECT_EQ(median(std::array{9.0, 1.0, 2.0}), 2);
  EXPECT_EQ(median(std::array{9.0, 1.0, 2.0, 4.0}), 3);
  EXPECT_THROW(static_cast<void>(median({})), std::invalid_argument);
}

TEST(Configuration, SortsFindsAndDescribesMembers) {
  Configuration pair =
      sorted({.mechanism = Mechanism::green,
              .members = {{.workload = "triad", .sms = 48}, {.workload = "nbody", .sms = 84}}});
  EXPECT_EQ(pair.find("triad"), 1U);
  EXPECT_FALSE(pair.find("gemm"));
  EXPECT_EQ(describe(pair), "nbody on 84 SMs + triad on 48 SMs (green)");
  pair.mechanism = Mechanism::streams;
  pair.members[1].priority = 1;
  EXPECT_EQ(describe(pair), "nbody + triad at priority 1 (streams)");
}

TEST(Configuration, NamesMatchTheirValues) {
  EXPECT_EQ(parse_mechanism("MIG"), Mechanism::mig);
  EXPECT_EQ(to_string(Mechanism::timeslice), "timeslice");
  EXPECT_EQ(parse_origin("simulated"), Origin::simulated);
  EXPECT_EQ(parse_status("superseded"), Status::superseded);
  EXPECT_EQ(parse_energy_source("integrated_power"), EnergySource::integrated_power);
  EXPECT_THAT(test::error_of(Fault::input, [] { return parse_mechanism("stream"); }),
              ::testing::HasSubstr("did you mean 'streams'?"));
}

TEST(Outcome, AveragesValidRepeatsOfOneConfiguration) {
  std::vector trials{solo("b", 10, 100), solo("a", 1, 50), solo("b", 20, 200), solo("b", 99, 999)};
  trials[1].power_ci_w = 0.5;
  trials[3].status = Status::disturbed;
  const std::vector<Outcome> outcomes = average_repeats(trials);
  ASSERT_EQ(outcomes.size(), 2U);
  EXPECT_EQ(outcomes[0].power_w.ci, 0.5);
  EXPECT_EQ(outcomes[1].repeats, 2);
  EXPECT_EQ(outcomes[1].rates_per_s.at(0).mean, 15);
  EXPECT_EQ(outcomes[1].power_w.mean, 150);
}

TEST(Outcome, OnlyARequestedClockSeparatesConfigurations) {
  std::vector trials(2, solo("a", 1, 50));
  trials[0].observations.core_mhz = 1200;
  EXPECT_EQ(average_repeats(trials).size(), 1U);
  trials[0].configuration.locked_core_mhz = 1200;
  EXPECT_EQ(average_repeats(trials).size(), 2U);
}

TEST(Outcome, NeverMixesOrigins) {
  std::vector trials{solo("a", 5, 500), solo("a", 1, 50)};
  trials[0].origin = Origin::simulated;
  const Outcome outcome = average_repeats(trials).at(0);
  EXPECT_EQ(outcome.origin, Origin::measured);
  EXPECT_EQ(outcome.power_w.mean, 50);
}

TEST(Plan, SumsItsPhases) {
  const Plan plan{.phases = {{.outcome = {.power_w = {.mean = 100}}, .seconds = 2},
                             {.outcome = {.power_w = {.mean = 50}}, .seconds = 1}}};
  EXPECT_EQ(plan.time_s(), 3);
  EXPECT_EQ(plan.energy_j(), 250);
}

}  // namespace
}  // namespace cowatt
