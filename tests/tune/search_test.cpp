#include "tune/search.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "store/trial_table.hpp"
#include "support/errors.hpp"
#include "tune/tune.hpp"

namespace cowatt::tune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Bound by arithmetic, on a card whose voltage rises from 1000 MHz. Its energy is least there.
Reading truth(const Setting& setting) {
  const double mhz = *setting.core_mhz;
  const double voltage = 1 + std::max(0.0, mhz - 1000) / 1500;
  return {.setting = setting, .rates_per_s = {mhz}, .power_w = 60 + 0.15 * mhz * voltage * voltage};
}

double energy_at(const Setting& setting) {
  return truth(setting).power_w / truth(setting).rates_per_s[0];
}

std::vector<Setting> clocks() {
  std::vector<Setting> settings;
  for (int mhz = 500; mhz <= 1500; mhz += 20) {
    settings.push_back({.core_mhz = mhz});
  }
  return settings;
}

Setting best_of(const Goal& goal, const SearchOptions& options, const Probe& probe = truth) {
  const Tuning tuning = search(clocks(), {.goal = goal, .workloads = {"w"}}, options, probe);
  return tuning.readings.at(tuning.best.value()).setting;
}

TEST(Search, AFullSweepFindsEachObjectivesOptimum) {
  EXPECT_EQ(best_of({}, {}).core_mhz, 1000);
  EXPECT_EQ(best_of({.objective = Objective::throughput}, {}).core_mhz, 1500);
  EXPECT_EQ(best_of({.objective = Objective::latency}, {}).core_mhz, 1500);
  EXPECT_EQ(best_of({.objective = Objective::edp}, {}),
            std::ranges::min(clocks(), {},
                             [](const Setting& one) { return energy_at(one) / *one.core_mhz; }));
  EXPECT_EQ(best_of({.max_slowdown = {.all = 1.2}}, {}).core_mhz, 1260);
  EXPECT_EQ(best_of({.min_throughput = 0.9}, {}).core_mhz, 1360);
}

TEST(Search, ReadsItsBudgetOnceEachAndAnswersWithOneOfThem) {
  for (const std::size_t budget : {1, 2, 5, 50, 51, 99}) {
    std::vector<Setting> read;
    const Setting best = best_of({}, {.budget = budget}, [&](const Setting& setting) {
      read.push_back(setting);
      return truth(setting);
    });
    EXPECT_EQ(read.size(), std::min(budget, clocks().size()));
    EXPECT_EQ(std::set(read.begin(), read.end()).size(), read.size());
    EXPECT_EQ(read.front().core_mhz, 1500);
    EXPECT_EQ(best, std::ranges::min(read, {}, energy_at));
  }
}

TEST(Search, FiveSettingsComeNearTheOptimumWithinAnyLimit) {
  for (const double limit : {1.0, 1.05, 1.1, 1.3, 3.0}) {
    const Goal goal{.max_slowdown = {.all = limit}};
    const Setting best = best_of(goal, {.budget = 5});
    EXPECT_LE(1500.0 / *best.core_mhz, limit);
    EXPECT_LT(energy_at(best), 1.03 * energy_at(best_of(goal, {}))) << limit;
  }
}

TEST(Search, OtherWorkloadsLeadStraightToACardsQuirk) {
  const Probe quirky = [](const Setting& setting) {
    Reading reading = truth(setting);
    reading.rates_per_s[0] *= setting.core_mhz == 700 ? 1.4 : 1;
    return reading;
  };
  std::vector<Reading> other;
  std::ranges::transform(clocks(), std::back_inserter(other), quirky);
  EXPECT_NE(best_of({}, {.budget = 2}, quirky).core_mhz, 700);
  EXPECT_EQ(best_of({}, {.budget = 2, .prior = {other}}, quirky).core_mhz, 700);
}

TEST(Search, ADropoutAnywhereInASweepDoesNotWin) {
  for (const double kept : {0.3, 0.85}) {
    for (const Setting& spoilt : clocks()) {
      const Setting best = best_of({}, {}, [&](const Setting& setting) {
        Reading reading = truth(setting);
        reading.power_w *= setting == spoilt ? kept : 1;
        return reading;
      });
      EXPECT_NEAR(*best.core_mhz, 1000, 20) << *spoilt.core_mhz;
    }
  }
}

TEST(Search, ASecondReadingExposesADropoutTooSmallForNeighboursToSee) {
  for (const bool confirm : {false, true}) {
    bool first = true;
    const Setting best = best_of({}, {.confirm = confirm}, [&](const Setting& setting) {
      Reading reading = truth(setting);
      reading.power_w *= setting.core_mhz == 900 && std::exchange(first, false) ? 0.94 : 1;
      return reading;
    });
    EXPECT_EQ(best.core_mhz, confirm ? 1000 : 900);
  }
}

TEST(Search, PassesOverALockThatTheCardIgnored) {
  const Setting best = best_of({}, {}, [](const Setting& setting) {
    Reading reading = truth(setting);
    reading.core_mhz = std::max(*setting.core_mhz, 1200);
    return reading;
  });
  EXPECT_EQ(best.core_mhz, 1180);
}

TEST(Score, AGroupIsJudgedAgainstItsMembersAlone) {
  const Aim aim{
      .goal = {.max_slowdown = {.named = {{"a", 1.2}}}},
      .workloads = {"a", "b"},
      .alone = {{.rates_per_s = {10}, .power_w = 300}, {.rates_per_s = {4}, .power_w = 200}}};
  const Score one = score(std::vector<Reading>{{.rates_per_s = {8, 2}, .power_w = 306}}, aim)[0];
  EXPECT_DOUBLE_EQ(one.time_ratio, 1 / 1.3);
  EXPECT_DOUBLE_EQ(one.energy_ratio, 0.9);
  EXPECT_DOUBLE_EQ(one.slowdown, 2);
  EXPECT_DOUBLE_EQ(one.strain, 1.25 / 1.2);
}

TEST(Choices, FollowWhatTheCardOffers) {
  SettingRange range{.clocks_mhz = {{800, {500}}, {3200, {500, 900}}},
                     .locks_memory = true,
                     .least_limit_w = 125,
                     .limit_w = 150};
  EXPECT_THAT(list_settings(range, {}),
              ElementsAre(Setting{}, Setting{500, 800}, Setting{500, 3200}, Setting{900, 3200}));
  EXPECT_THAT(list_settings(range, {.core_mhz = {900}}), ElementsAre(Setting{}, Setting{900}));
  range.locks_memory = false;
  EXPECT_THAT(list_settings(range, {}), ElementsAre(Setting{}, Setting{500}, Setting{900}));
  range.clocks_mhz.clear();
  EXPECT_THAT(list_settings(range, {}),
              ElementsAre(Setting{}, Setting{.power_limit_w = 125}, Setting{.power_limit_w = 130},
                          Setting{.power_limit_w = 140}));
  EXPECT_THAT(
      test::error_of(Fault::machine, [&] { return list_settings(range, {.axes = Axes::core}); }),
      HasSubstr("--over power-limit"));
}

TEST(PublicSweeps, ASlowdownLimitIsNeverBroken) {
  const char* data = std::getenv("COWATT_DATA");
  if (data == nullptr || !std::filesystem::is_directory(std::filesystem::path(data) / "sweeps")) {
    GTEST_SKIP() << "no public sweeps; set COWATT_DATA";
  }
  int replays = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(std::filesystem::path(data) / "sweeps")) {
    const Request request{.goal = {.max_slowdown = {.all = 1.08}},
                          .budget = 5,
                          .sweeps = sweeps_in(read_sweep_table(file.path()))};
    for (std::size_t i = 0; i < request.sweeps.size(); i += 4, ++replays) {
      const Sweep& sweep = request.sweeps[i];
      const Tuning tuning = replay(request, sweep.configuration.workloads(), "").tuning;
      EXPECT_LE(sweep.at(baseline_of(sweep.settings())).rates_per_s[0] /
                    sweep.at(tuning.readings[*tuning.best].setting).rates_per_s[0],
                1.08);
    }
  }
  EXPECT_GT(replays, 0);
}

}  // namespace
}  // namespace cowatt::tune
