#include "report/plan_json.hpp"

#include <gmock/gmock.h>

#include "plan/example_outcomes.hpp"
#include "plan/planner.hpp"

namespace cowatt {
namespace {

nlohmann::json printed(const std::vector<Outcome>& outcomes,
                       std::optional<double> idle_power_w = {}) {
  const References references = find_references(outcomes);
  const Solution solution = best_plan(outcomes, references, {});
  return nlohmann::json::parse(
      json_text(plan_json(solution.plan, solution.baseline, references, idle_power_w)));
}

TEST(PlanJson, HoldsTheContractsFields) {
  const auto json = printed(test::triad_and_nbody());
  EXPECT_NEAR(json.at("time_s"), 1.5, 1e-9);
  EXPECT_NEAR(json.at("energy_j"), 850, 1e-6);
  EXPECT_EQ(json.at("baseline").at("time_s"), 2);
  EXPECT_EQ(json.at("baseline").at("energy_j"), 1000);
  const auto& phase = json.at("phases").at(0);
  EXPECT_NEAR(phase.at("seconds"), 1.25, 1e-9);
  EXPECT_EQ(phase.at("mechanism"), "green");
  EXPECT_EQ(phase.at("power_w"), 560);
  const auto& member = phase.at("members").at(1);
  EXPECT_EQ(member.at("workload"), "triad");
  EXPECT_EQ(member.at("sms"), 48);
  EXPECT_EQ(member.at("rate_per_s"), 800);
}

TEST(PlanJson, GivesMetricsAndNullForTheUnknown) {
  auto outcomes = test::triad_and_nbody();
  outcomes[2].power_w.ci = 3;
  const auto json = printed(outcomes);
  const auto& phase = json.at("phases").at(0);
  EXPECT_EQ(json.at("work").at("triad"), 1000);
  EXPECT_NEAR(json.at("metrics").at("latency"), 1.375, 1e-9);
  EXPECT_NEAR(phase.at("metrics").at("fairness"), 0.75, 1e-9);
  EXPECT_EQ(phase.at("power_ci_w"), 3);
  EXPECT_TRUE(phase.at("members").at(0).at("rate_ci_per_s").is_null());
  EXPECT_TRUE(json.at("metrics").at("idle_saving").is_null());
  EXPECT_NEAR(printed(outcomes, 100).at("metrics").at("idle_saving"), 0.05, 1e-9);
}

TEST(PlanJson, NeverCallsComputedTotalsMeasured) {
  auto outcomes = test::triad_and_nbody();
  EXPECT_EQ(printed(outcomes).at("origin"), "predicted");
  EXPECT_EQ(printed(outcomes).at("trials_origin"), "measured");
  outcomes[2].origin = Origin::simulated;
  EXPECT_EQ(printed(outcomes).at("origin"), "simulated");
}

TEST(PlanJson, SurvivesANameThatIsNotUtf8) {
  const auto json = printed({test::outcome_of({{"caf\xe9", 1}}, 100)});
  EXPECT_TRUE(json.at("work").contains("caf\uFFFD"));
}

}  // namespace
}  // namespace cowatt
