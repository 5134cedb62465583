#include "study/logbook.hpp"

#include <gmock/gmock.h>

#include <functional>

#include "exec/sim_rig.hpp"
#include "exec/trial_runner.hpp"
#include "sharing/solo.hpp"
#include "support/paths.hpp"

namespace cowatt {
namespace {

using Change = std::function<void(Trial&)>;

class LogbookTest : public testing::Test {
 protected:
  Trial measured(const Configuration& configuration, std::string_view step = stage::kGroups) {
    Trial trial = run_trial(bench_.rig, configuration, kThoroughWindow);
    trial.stage = step;
    return trial;
  }

  Logbook open(bool fresh = false) { return {store_, bench_.rig, kThoroughWindow, fresh}; }

  /// How many trials a logbook takes from a store that holds one, altered by `change`.
  std::size_t reused_after(const Change& change) {
    Trial trial = measured(bench_.split());
    change(trial);
    Store store(folder_ / (trial.id + ".db"), Store::Mode::write);
    store.add({&trial, 1});
    return Logbook(store, bench_.rig, kThoroughWindow, false).reused();
  }

  test::ScratchFolder folder_;
  Store store_{folder_ / "cowatt.db", Store::Mode::write};
  test::SimRig bench_;
};

TEST_F(LogbookTest, CommitsEachTrialAndFindsItAgain) {
  Logbook first = open();
  EXPECT_FALSE(first.settled(bench_.split()));
  const Trial trial = measured(bench_.split());
  first.add(trial);
  EXPECT_EQ(first.reused(), 0);
  EXPECT_EQ(Store(folder_ / "cowatt.db", Store::Mode::read).trials(), std::vector{trial});

  const Logbook second = open();
  EXPECT_EQ(second.reused(), 1);
  EXPECT_TRUE(second.settled(bench_.split()));
  EXPECT_FALSE(second.settled(bench_.split(56)));
}

TEST_F(LogbookTest, ReusesNothingThatDiffersInWhatMatters) {
  const std::map<std::string, Change> changes{
      {"source", [](Trial& t) { t.results[1].source_hash = "v2"; }},
      {"unknown source", [](Trial& t) { t.results[0].source_hash = ""; }},
      {"parameters", [](Trial& t) { t.results[0].parameters = "n=2"; }},
      {"workload", [](Trial& t) { t.configuration.members[1].workload = "other"; }},
      {"GPU model", [](Trial& t) { t.configuration.gpu = "Other GPU"; }},
      {"SM count", [](Trial& t) { t.environment.gpu_sms = 144; }},
      {"driver", [](Trial& t) { t.environment.driver = "1.0"; }},
      {"limit in force", [](Trial& t) { t.environment.enforced_power_limit_w = 500; }},
      {"unknown limit", [](Trial& t) { t.environment.enforced_power_limit_w.reset(); }},
      {"requested limit", [](Trial& t) { t.configuration.power_limit_w = 700; }},
      {"core clock", [](Trial& t) { t.configuration.locked_core_mhz = 1410; }},
      {"memory clock", [](Trial& t) { t.configuration.locked_mem_mhz = 2619; }},
      {"connections", [](Trial& t) { t.configuration.connections = 1; }},
      {"L2 policy", [](Trial& t) { t.configuration.members[0].l2_policy = "persist"; }},
      {"origin", [](Trial& t) { t.origin = Origin::predicted; }},
      {"shorter warm-up", [](Trial& t) { t.warmup_s = 0.1; }},
      {"shorter window", [](Trial& t) { t.window_s = 0.5; }},
      {"split not offered", [](Trial& t) { t.configuration.members[1].sms = 44; }},
      {"disturbed", [](Trial& t) { t.status = Status::disturbed; }},
      {"failed", [](Trial& t) { t.status = Status::failed; }},
      {"superseded", [](Trial& t) { t.status = Status::superseded; }}};
  for (const auto& [what, change] : changes) {
    EXPECT_EQ(reused_after(change), 0) << what;
  }
}

TEST_F(LogbookTest, ReusesWhatDiffersOnlyInCardVersionOrALongerWindow) {
  EXPECT_EQ(reused_after([](Trial& t) { t.environment.gpu_uuid = "its twin"; }), 1);
  EXPECT_EQ(reused_after([](Trial& t) { t.environment.cowatt_version = "0.0.1"; }), 1);
  EXPECT_EQ(reused_after([](Trial& t) { t.window_s = 9; }), 1);
}

TEST_F(LogbookTest, ConfirmationsCountOnlyOnTheirOwnCard) {
  Trial elsewhere = measured(bench_.split(56), stage::kConfirm);
  elsewhere.environment.gpu_uuid = "its twin";
  store_.add(std::vector{elsewhere, measured(bench_.split(48), stage::kConfirm)});
  const auto confirmed = open().confirmed();
  ASSERT_EQ(confirmed.size(), 1);
  EXPECT_EQ(confirmed[0].configuration, bench_.split(48));
}

TEST_F(LogbookTest, AWrongOutputBarsAConfigurationDespiteItsValidTrials) {
  Trial wrong = measured(bench_.split());
  wrong.status = Status::wrong_output;
  store_.add(std::vector{measured(bench_.split()), wrong});
  const Logbook logbook = open();
  EXPECT_TRUE(logbook.barred(bench_.split()));
  EXPECT_TRUE(logbook.settled(bench_.split()));
  EXPECT_THAT(logbook.surveyed(), testing::IsEmpty());
}

TEST_F(LogbookTest, AStuckTrialOnTheWholeGpuIsTriedAgain) {
  Trial stuck = measured(alone(bench_.gpu.info(), "math"), stage::kProfile);
  stuck.status = Status::stuck;
  store_.add({&stuck, 1});
  EXPECT_FALSE(open().settled(stuck.configuration));
}

TEST_F(LogbookTest, FreshSupersedesItsOwnTrialsOnceAndDeletesNone) {
  Trial unrelated = measured(bench_.split());
  unrelated.environment.driver = "1.0";
  store_.add(std::vector{measured(bench_.split()), unrelated});

  Logbook interrupted = open(true);
  EXPECT_EQ(interrupted.reused(), 0);
  interrupted.add(measured(bench_.split(56)));
  const auto stored = store_.trials();
  ASSERT_EQ(stored.size(), 3);
  EXPECT_EQ(stored[0].status, Status::superseded);
  EXPECT_EQ(stored[1].status, Status::valid);

  Logbook resumed = open(true);
  EXPECT_EQ(resumed.trials(), std::vector{stored[2]});
  resumed.close();
  EXPECT_EQ(open(true).reused(), 0);
}

}  // namespace
}  // namespace cowatt
