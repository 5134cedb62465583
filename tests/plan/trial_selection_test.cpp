#include "plan/trial_selection.hpp"

#include <gmock/gmock.h>

#include "support/errors.hpp"

namespace cowatt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class TrialSelection : public testing::Test {
 protected:
  /// A trial whose id is its position.
  Trial& add(const std::vector<std::string>& workloads, const std::string& gpu = "NVIDIA H200") {
    Trial trial{.id = std::to_string(trials_.size()), .configuration = {.gpu = gpu}, .power_w = 1};
    for (const std::string& workload : workloads) {
      trial.configuration.members.push_back({.workload = workload});
      trial.results.push_back({.rate_per_s = 1});
    }
    return trials_.emplace_back(std::move(trial));
  }

  std::vector<int> selected(const TrialFilter& filter = {}) const {
    std::vector<int> ids;
    for (const Trial& trial : select_trials(trials_, filter).trials) {
      ids.push_back(std::stoi(trial.id));
    }
    return ids;
  }

  std::vector<std::string> warnings() const { return select_trials(trials_, {}).warnings; }

  std::string refusal(const TrialFilter& filter = {}) const {
    return test::error_of(Fault::input, [&] { return select_trials(trials_, filter); });
  }

 private:
  std::vector<Trial> trials_;
};

TEST_F(TrialSelection, NeverMixesGpuModels) {
  add({"a"}, "NVIDIA H200");
  add({"a"}, "NVIDIA H200 NVL");
  add({"b"}, "NVIDIA A100");
  EXPECT_THAT(refusal(), HasSubstr("choose one with --gpu"));
  EXPECT_THAT(refusal({.gpu = "h200"}), HasSubstr("2 GPU models"));
  EXPECT_THAT(refusal({.gpu = "V100"}), HasSubstr("no trial is from 'V100'"));
  EXPECT_THAT(selected({.gpu = "NVIDIA H200"}), ElementsAre(0));
  EXPECT_THAT(selected({.gpu = "nvl"}), ElementsAre(1));
  EXPECT_THAT(selected({.workloads = {"b"}}), ElementsAre(2));
}

TEST_F(TrialSelection, KeepsAllCardsOfOneModel) {
  add({"a"}).environment.gpu_uuid = "GPU-1";
  add({"a"}).environment.gpu_uuid = "GPU-2";
  EXPECT_THAT(selected(), ElementsAre(0, 1));
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(TrialSelection, KeepsTrialsOfTheNamedWorkloadsOnly) {
  add({"triad"});
  add({"b", "triad"});
  EXPECT_THAT(selected({.workloads = {"triad"}}), ElementsAre(0));
  EXPECT_THAT(refusal({.workloads = {"traid"}}), HasSubstr("did you mean 'triad'"));
  EXPECT_THAT(refusal({.workloads = {"b"}}), HasSubstr("no usable trial of 'b'"));
}

TEST_F(TrialSelection, LeavesOutVoidTrialsAndOnRequestPredictedOnes) {
  add({"a"}).status = Status::wrong_output;
  EXPECT_THAT(refusal(), HasSubstr("no valid trial"));
  add({"a"}).origin = Origin::predicted;
  EXPECT_THAT(refusal({.measured_only = true}), HasSubstr("every trial is predicted"));
  add({"a"}).origin = Origin::simulated;
  EXPECT_THAT(selected(), ElementsAre(1, 2));
  EXPECT_THAT(selected({.measured_only = true}), ElementsAre(2));
}

TEST_F(TrialSelection, UsesTheDriverOfTheNewestTrial) {
  Trial& newer = add({"a"});
  newer.environment.driver = "580";
  newer.started_at = "2026-02-01T00:00:00Z";
  Trial& older = add({"b"});
  older.environment.driver = "570";
  older.started_at = "2026-01-01T00:00:00Z";
  add({"a"});
  EXPECT_THAT(selected(), UnorderedElementsAre(0, 2));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("left out 1 trial made with another driver"),
                                      HasSubstr("no usable trial of 'b'")));
  EXPECT_THAT(refusal({.workloads = {"a", "b"}}), HasSubstr("no usable trial of 'b'"));
  EXPECT_THAT(selected({.workloads = {"b"}}), ElementsAre(1));
}

TEST_F(TrialSelection, UsesThePowerLimitLastInForceButKeepsRequestedOnes) {
  add({"a"}).environment.enforced_power_limit_w = 700;
  add({"a"}).environment.enforced_power_limit_w = 500;
  add({"a"});
  Trial& requested = add({"a"});
  requested.configuration.power_limit_w = 300;
  requested.environment.enforced_power_limit_w = 300;
  EXPECT_THAT(selected(), ElementsAre(1, 2, 3));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("1 trial made under another power limit than the "
                                                "last in force, 500 W")));
}

TEST_F(TrialSelection, UsesTheNewestVersionOfEachWorkload) {
  add({"a"}).results[0].parameters = "n=1";
  add({"b"}).results[0].source_hash = "old";
  add({"a", "b"}).results[1].source_hash = "old";
  add({"a"}).results[0].parameters = "n=2";
  add({"b"}).results[0].source_hash = "new";
  EXPECT_THAT(selected(), ElementsAre(3, 4));
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("1 trial of an older version of 'a'"),
                                      HasSubstr("2 trials of an older version of 'b'")));
}

TEST_F(TrialSelection, LetsValidConfirmationsReplaceShorterTrials) {
  add({"a"}).stage = "profile";
  add({"a"}).stage = "confirm";
  add({"a"}).stage = "confirm";
  add({"b"}).stage = "profile";
  Trial& spoilt = add({"b"});
  spoilt.stage = "confirm";
  spoilt.status = Status::disturbed;
  EXPECT_THAT(selected(), ElementsAre(1, 2, 3));
}

TEST_F(TrialSelection, WarnsOfRepeatsThatLookLikeAClockSweep) {
  add({"a"}).observations.core_mhz = 1980;
  add({"a"}).observations.core_mhz = 1900;
  EXPECT_THAT(warnings(), IsEmpty());
  add({"a"}).observations.core_mhz = 900;
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("900 to 1980 MHz")));
}

TEST_F(TrialSelection, WarnsOfRepeatsThatLookLikeDifferentSplits) {
  const auto add_split = [&](double rate_per_s) {
    Trial& trial = add({"a", "b"});
    trial.configuration = {
        .gpu = trial.configuration.gpu, .mechanism = Mechanism::green, .members = {{"a"}, {"b"}}};
    trial.results[0].rate_per_s = rate_per_s;
  };
  add_split(100);
  add_split(110);
  EXPECT_THAT(warnings(), IsEmpty());
  add_split(30);
  EXPECT_THAT(warnings(), ElementsAre(HasSubstr("sms column")));
}

TEST_F(TrialSelection, CountsACopyOnceButKeepsANamesake) {
  add({"a"});
  add({"a"}).id = "0";
  add({"b"}).id = "0";
  EXPECT_THAT(selected(), ElementsAre(0, 0));
}

}  // namespace
}  // namespace cowatt
