#include "advise/hardware.hpp"

#include <gmock/gmock.h>

#include "advise/payback.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

MachineCost on(const std::string& machine, double time_s, double energy_j,
               const std::string& setting = "") {
  return {.machine = machine,
          .workload = "w",
          .setting = setting,
          .time_s = time_s,
          .gpu_energy_j = energy_j};
}

std::vector<std::string> names(const std::vector<HardwareChoice>& choices) {
  std::vector<std::string> found;
  found.reserve(choices.size());
  for (const HardwareChoice& choice : choices) {
    found.push_back(choice.machine + choice.setting);
  }
  return found;
}

TEST(Hardware, TheDeadlineChoosesTheSettingAndTheMachine) {
  const std::vector costs{on("new", 1, 300), on("new", 2, 200, "-slow"), on("old", 4, 400),
                          on("small", 5, 100)};
  const HardwareAdvice open = advise_hardware(costs, {});
  EXPECT_THAT(names(open.ranking), ElementsAre("small", "new-slow", "old"));
  EXPECT_THAT(names(open.front), ElementsAre("new", "new-slow", "small"));

  const HardwareAdvice tight = advise_hardware(costs, {.work = 10, .deadline_s = 10});
  EXPECT_THAT(names(tight.ranking), ElementsAre("new", "old", "small"));
  EXPECT_EQ(tight.ranking[0].energy_j, 3000);
  EXPECT_TRUE(tight.ranking[0].in_time);
  EXPECT_FALSE(tight.ranking[1].in_time);
}

TEST(Hardware, AveragesMeasuredRepeatsOfTheSameSizes) {
  std::vector costs{on("a", 1, 100), on("a", 3, 300), on("a", 1, 1)};
  costs[2].origin = Origin::simulated;
  EXPECT_EQ(advise_hardware(costs, {}).ranking.at(0).energy_j, 200);
  costs[0].parameters = "n=1";
  costs[1].parameters = "n=2";
  EXPECT_THAT(test::error_of(Fault::input, [&] { return advise_hardware(costs, {}); }),
              HasSubstr("the work differs"));
}

TEST(Hardware, CountsTheHostWhereItIsKnown) {
  std::vector costs{on("gpu", 1, 100),
                    MachineCost{.machine = "cpu", .uses_gpu = false, .time_s = 2}};
  EXPECT_THAT(advise_hardware(costs, {}).warnings, Contains(HasSubstr("left out a run on cpu")));

  const HardwareAdvice assumed = advise_hardware(costs, {.assumed_w = {{"cpu", 60}}});
  EXPECT_THAT(names(assumed.ranking), ElementsAre("gpu", "cpu"));
  EXPECT_EQ(assumed.ranking[1].energy_j, 120);
  EXPECT_EQ(assumed.ranking[1].origin, Origin::predicted);
  EXPECT_THAT(assumed.warnings, Contains(HasSubstr("favours the GPU")));

  costs[0].cpu_energy_j = 50;
  costs[1].cpu_energy_j = 120;
  const HardwareAdvice whole = advise_hardware(costs, {});
  EXPECT_THAT(names(whole.ranking), ElementsAre("cpu", "gpu"));
  EXPECT_EQ(whole.ranking[1].energy_j, 150);
}

TEST(Payback, KeepsTheDailyWorkTheSame) {
  // The old card draws 300 W for 12 h, the new 400 W for 3 h, and two small ones 50 W for 18 h
  // each.
  const HardwareAdvice advice = advise_hardware(
      std::vector{on("old", 4, 1200), on("new", 1, 400), on("small", 12, 600), on("hot", 2, 1300)},
      {});
  PaybackQuestion question{.old_machine = "old",
                           .prices = {{"old", 100}, {"new", 976}, {"small", 1000}, {"hot", 0}},
                           .price_per_kwh = 0.25,
                           .hours_per_day = 12,
                           .pue = 2};
  const std::vector<Payback> paybacks = find_paybacks(advice, question);
  ASSERT_EQ(paybacks.size(), 3U);
  EXPECT_DOUBLE_EQ(paybacks[0].kwh_saved_per_year, (3.6 - 1.2) * 2 * 365);
  EXPECT_DOUBLE_EQ(*paybacks[0].years, 2);
  EXPECT_EQ(paybacks[1].count, 2);
  EXPECT_EQ(paybacks[1].outlay, 1900);
  EXPECT_FALSE(paybacks[2].years);

  question.idle_w = {{"old", 50}, {"new", 100}, {"small", 100}, {"hot", 100}};
  EXPECT_NEAR(find_paybacks(advice, question)[0].kwh_saved_per_year, (4.2 - 3.3) * 2 * 365, 1e-9);
}

}  // namespace
}  // namespace cowatt
