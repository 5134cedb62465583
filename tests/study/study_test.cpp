#include "study/study.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "exec/sim_rig.hpp"
#include "sharing/solo.hpp"
#include "study/survey.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace cowatt {
namespace {

using sim::Mishap;
using test::error_of;
using test::made_up;
using test::troubled;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using Names = std::vector<std::string>;

std::set<std::string> described(const std::vector<Configuration>& configurations) {
  std::set<std::string> texts;
  for (const Configuration& configuration : configurations) {
    texts.insert(describe(configuration));
  }
  return texts;
}

Survey survey_of(const Names& names, const StudyOptions& options) {
  return design_survey(sim::SimGpu().info(), names, options);
}

TEST(Survey, CoversEveryPairUnderStreamsAndAtEachSplitAndProfilesTheirParts) {
  const GpuInfo gpu = sim::SimGpu().info();
  const Survey survey = survey_of({"c", "a", "b", "d"}, {.splits = 7});
  EXPECT_EQ(described(survey.groups).size(), 6 * (1 + 7));
  EXPECT_EQ(std::ranges::count(survey.groups, Mechanism::streams, &Configuration::mechanism), 6);
  EXPECT_EQ(std::ranges::count_if(survey.groups,
                                  [&](const Configuration& one) { return is_even(one, gpu.sms); }),
            6);
  const auto profile = described(survey.profile);
  for (const Configuration& group : survey.groups) {
    for (const Member& member : group.members) {
      EXPECT_THAT(profile, Contains(describe(alone(gpu, member))));
    }
  }
  // The order of the arguments must not keep stored trials from being reused.
  EXPECT_EQ(described(survey_of({"a", "b", "c", "d"}, {.splits = 7}).groups),
            described(survey.groups));
}

TEST(Survey, TriesOnlyTheMechanismsAskedFor) {
  const Survey streams = survey_of({"a", "b"}, {.green = false, .priorities = true});
  EXPECT_THAT(described(streams.groups),
              ElementsAre("a + b (streams)", "a + b at priority 1 (streams)",
                          "a at priority 1 + b (streams)"));
  EXPECT_THAT(described(streams.profile),
              ElementsAre("a on 132 SMs (solo)", "b on 132 SMs (solo)"));
  EXPECT_THAT(described(survey_of({"a", "b"}, {.streams = false, .splits = 1}).groups),
              ElementsAre("a on 64 SMs + b on 68 SMs (green)"));
}

TEST(Survey, ALoneWorkloadStillGetsItsCurve) {
  const Survey survey = survey_of({"a"}, {.splits = 7});
  EXPECT_THAT(survey.groups, IsEmpty());
  EXPECT_GE(described(survey.profile).size(), 1 + 7);
}

TEST(Survey, GivenSplitsFollowTheWorkloadsOrderAndSayWhenTheyAreRounded) {
  const Survey exact =
      survey_of({"c", "b", "a"}, {.streams = false, .given_splits = {{16, 32, 84}}});
  EXPECT_THAT(described(exact.groups),
              ElementsAre("a on 84 SMs + b on 32 SMs + c on 16 SMs (green)"));
  EXPECT_THAT(exact.roundings, IsEmpty());
  EXPECT_THAT(survey_of({"a", "b", "c"}, {.given_splits = {{49, 83}}}).roundings,
              ElementsAre(HasSubstr("--split 49,83 becomes 48,84")));
  EXPECT_THAT(
      error_of(Fault::input, [] { return survey_of({"a", "b"}, {.given_splits = {{8, 8, 8}}}); }),
      HasSubstr("is for 3 workloads, but the study has 2"));
}

/// Each study opens a new simulated card, as a new process would, on one store.
class Study : public testing::Test {
 protected:
  StudyResult run(const sim::SimOptions& card = {}) {
    test::SimRig bench(card, workloads_);
    said_.clear();
    progress_.clear();
    const auto say = [&](const std::string& text) { said_.push_back(text); };
    const auto show = [&](const Progress& progress) {
      progress_.push_back(progress);
      bench.cancelled = progress_.size() == interrupt_at_step_;
    };
    StudyResult result = run_study(bench.rig, store_, options_, {show, say, say});
    ended_s_ = bench.gpu.clock().now_s();
    return result;
  }

  std::string failure(Fault fault, const sim::SimOptions& card = {}) {
    return error_of(fault, [&] { return run(card); });
  }

  /// The stored trials of `size` members, without repeats that confirm a plan.
  [[nodiscard]] std::vector<Configuration> tried(std::size_t size) const {
    std::vector<Configuration> configurations;
    for (const Trial& trial : store_.trials()) {
      if (trial.configuration.members.size() == size && trial.stage != stage::kConfirm) {
        configurations.push_back(trial.configuration);
      }
    }
    return configurations;
  }

  /// Adds workloads that are too small to use the GPU, so that larger groups pay.
  void add_small_workloads() {
    workloads_.push_back(made_up("tiny", {.flops = 5e6}));
    workloads_.push_back(made_up("wee", {.flops = 4e6}));
    options_.runs = 0;
  }

  test::ScratchFolder folder_;
  Store store_{folder_ / "cowatt.db", Store::Mode::write};
  std::vector<Workload> workloads_ = test::math_and_stream();
  StudyOptions options_{.exhaustive = true, .splits = 3, .runs = 2};
  std::size_t interrupt_at_step_ = 0;
  std::vector<std::string> said_;
  std::vector<Progress> progress_;
  double ended_s_ = 0;
};

TEST_F(Study, ProvesItsPlanOnTheSameWorkAsItsRivals) {
  const StudyResult result = run();
  EXPECT_TRUE(result.complete);
  EXPECT_EQ(result.trials, store_.trials().size());
  EXPECT_EQ(result.reused, 0);
  const Proof& proof = result.proof.value();
  EXPECT_LT(proof.plan.energy_j().mean, 0.95 * proof.baseline.energy_j().mean);
  EXPECT_NEAR(proof.baseline.time_s().mean, 2, 0.02);
  EXPECT_NEAR(proof.idle_power_w.mean, sim::kIdleW, 2);
  ASSERT_THAT(proof.rivals, ElementsAre(Field(&Contender::name, "streams"),
                                        Field(&Contender::name, "even_split")));
  for (const Contender& contender :
       {proof.plan, proof.baseline, proof.rivals[0], proof.rivals[1]}) {
    SCOPED_TRACE(contender.name);
    ASSERT_EQ(contender.runs.size(), 2);
    EXPECT_EQ(contender.runs[1].iterations, proof.baseline.runs[0].iterations);
    EXPECT_NEAR(contender.time_s().mean / contender.plan.time_s(), 1, 0.03);
    EXPECT_NEAR(contender.energy_j().mean / contender.plan.energy_j(), 1, 0.03);
  }
}

TEST_F(Study, RestsItsPlanOnRepeatedTrials) {
  const Solution solution = run().decision.value().solution;
  for (const Plan& plan : {solution.plan, solution.baseline}) {
    for (const Phase& phase : plan.phases) {
      EXPECT_GE(phase.outcome.repeats, 2) << describe(phase.outcome.configuration);
    }
  }
}

TEST_F(Study, ShufflesItsTrialsAndReportsSteadyProgress) {
  run();
  EXPECT_FALSE(std::ranges::is_sorted(tried(1)));
  EXPECT_TRUE(std::ranges::is_sorted(progress_, {}, &Progress::fraction));
  EXPECT_LT(progress_.front().fraction, 0.05);
  EXPECT_GT(progress_.back().fraction, 0.9);
  EXPECT_GT(progress_.front().left_s, ended_s_ / 2);
  EXPECT_LT(progress_.front().left_s, ended_s_ * 2);
}

TEST_F(Study, MeasuresNothingTwiceUnlessFresh) {
  const std::size_t trials = run().trials;
  EXPECT_THAT(said_, IsEmpty());
  const StudyResult again = run();
  EXPECT_EQ(again.reused, trials);
  EXPECT_EQ(store_.trials().size(), trials);
  EXPECT_TRUE(again.proof);
  EXPECT_THAT(said_, ElementsAre(AllOf(HasSubstr("Reusing " + std::to_string(trials) + " trials"),
                                       HasSubstr("--fresh"))));
  options_.fresh = true;
  for (int time = 0; time < 2; ++time) {
    EXPECT_EQ(run().reused, 0);
  }
}

TEST_F(Study, AChangedWorkloadKeepsOnlyTheTrialsWithoutIt) {
  run();
  const auto untouched = std::ranges::count_if(
      store_.trials(), [](const Trial& trial) { return !trial.configuration.find("stream"); });
  workloads_[1].source_hash = "v2";
  EXPECT_GT(untouched, 0);
  EXPECT_EQ(run().reused, untouched);
}

TEST_F(Study, ResumesAfterAnInterruption) {
  interrupt_at_step_ = 6;
  EXPECT_THAT(failure(Fault::interrupted), HasSubstr("resumes"));
  const std::size_t kept = store_.trials().size();
  EXPECT_GE(kept, 3);
  interrupt_at_step_ = 0;
  EXPECT_EQ(run().reused, kept);
  EXPECT_EQ(described(tried(1)).size(), tried(1).size());
}

TEST_F(Study, KeepsToItsTimeLimitAndCompletesInPieces) {
  options_.deadline_s = 20;
  StudyResult result = run();
  EXPECT_FALSE(result.complete);
  EXPECT_FALSE(result.proof);
  EXPECT_GT(result.trials, 0);
  for (int piece = 0; piece < 20 && !result.complete; ++piece) {
    EXPECT_LE(ended_s_, 21);
    const std::size_t earlier = result.trials;
    result = run();
    EXPECT_EQ(result.reused, earlier);
  }
  EXPECT_TRUE(result.complete);
}

TEST_F(Study, RefusesATimeLimitUnderWhichItWouldNeverFinish) {
  run();
  options_.deadline_s = 4;
  EXPECT_THAT(test::error_of(Fault::input, [&] { return run(); }), HasSubstr("--runs 0"));
}

TEST_F(Study, AFreshStudyThatWasFinishedWithoutTheFlagIsOver) {
  options_.fresh = true;
  options_.deadline_s = 10;
  ASSERT_FALSE(run().complete);
  options_.fresh = false;
  options_.deadline_s.reset();
  run();
  options_.fresh = true;
  EXPECT_EQ(run().reused, 0);
}

TEST_F(Study, GrowsGroupsWithinItsBudgetEvenAcrossResumptions) {
  add_small_workloads();
  options_.group_trials = 0;
  run();
  EXPECT_THAT(tried(3), IsEmpty());
  options_.group_trials = 2;
  for (int time = 0; time < 2; ++time) {
    run();
    EXPECT_EQ(tried(3).size(), 2);
  }
}

TEST_F(Study, GrowsGroupsNoLargerThanAllowedAndPlansWithThem) {
  add_small_workloads();
  options_.goal.objective = Objective::throughput;
  options_.largest_group = 2;
  const double pairs_s = run().decision.value().solution.plan.time_s();
  EXPECT_THAT(tried(3), IsEmpty());
  options_.largest_group = 3;
  EXPECT_LT(run().decision.value().solution.plan.time_s(), 0.95 * pairs_s);
  EXPECT_THAT(tried(4), IsEmpty());
  options_.largest_group = 4;
  run();
  EXPECT_THAT(tried(4), testing::Not(IsEmpty()));
}

TEST_F(Study, PlansAroundAWrongOutput) {
  options_.given_splits = {{84, 48}};
  const StudyResult result = run(troubled(Mishap::wrong_output, 48));
  EXPECT_THAT(result.void_trials,
              AllOf(testing::SizeIs(2), Each(Field(&Trial::status, Status::wrong_output))));
  EXPECT_THAT(said_, Contains(HasSubstr("wrong output from 'stream'")));
  for (const Phase& phase : result.proof.value().plan.plan.phases) {
    EXPECT_NE(phase.outcome.configuration.mechanism, Mechanism::green);
  }
}

TEST_F(Study, EndsIfAWorkloadIsWrongOnTheWholeGpu) {
  EXPECT_THAT(failure(Fault::workload, troubled(Mishap::wrong_output, sim::kSms)),
              HasSubstr("wrong output from 'stream'"));
}

TEST_F(Study, NamesAStuckTrialAndResumesWithoutIt) {
  options_.given_splits = {{84, 48}};
  const sim::SimOptions card = troubled(Mishap::stuck, 48);
  // Once alone and once in the pair.
  for (int time = 0; time < 2; ++time) {
    const std::string message = failure(Fault::workload, card);
    EXPECT_THAT(message, AllOf(HasSubstr(store_.trials().back().id), HasSubstr("stream on 48 SMs"),
                               HasSubstr("stuck")));
  }
  EXPECT_TRUE(run(card).complete);
  EXPECT_THAT(said_, Contains(HasSubstr("leaving out math on 84 SMs + stream on 48 SMs")));
}

TEST_F(Study, StopsForAnotherProcessAndLaterRepeatsTheTrialThatItDisturbed) {
  EXPECT_THAT(failure(Fault::machine, {.intruder_at_s = 0}), HasSubstr("pid 4242"));
  EXPECT_THAT(store_.trials(), IsEmpty());
  EXPECT_THAT(failure(Fault::machine, {.intruder_at_s = 8}), HasSubstr("pid 4242"));
  const Trial disturbed = store_.trials().back();
  EXPECT_EQ(disturbed.status, Status::disturbed);
  EXPECT_THAT(run().void_trials, IsEmpty());
  EXPECT_EQ(
      std::ranges::count(tried(disturbed.configuration.members.size()), disturbed.configuration),
      2);
}

TEST_F(Study, MakesDoWithALesserCardAndSaysSo) {
  const sim::SimOptions lesser{.green_contexts = false, .energy_counter = false};
  EXPECT_EQ(run(lesser).energy_source, EnergySource::integrated_power);
  EXPECT_THAT(said_, AllOf(Contains(HasSubstr("only streams")), Contains(HasSubstr("integrated"))));
  EXPECT_THAT(described(tried(2)), ElementsAre("math + stream (streams)"));
  options_.streams = false;
  EXPECT_THAT(failure(Fault::machine, lesser), HasSubstr("no green contexts"));
}

TEST_F(Study, RefusesWorkTooShortToMeasure) {
  options_.goal.work_s.all = 0.01;
  EXPECT_THAT(failure(Fault::input), HasSubstr("too short to measure"));
  EXPECT_THAT(store_.trials(), IsEmpty());
}

TEST_F(Study, RunsTheFastestPlanIfNoneIsFastEnough) {
  options_.goal.min_throughput = 5;
  const StudyResult result = run();
  EXPECT_FALSE(result.decision.value().goal_met);
  options_.goal = {.objective = Objective::throughput};
  const Decision fastest = run().decision.value();
  EXPECT_TRUE(fastest.goal_met);
  EXPECT_NEAR(result.proof.value().plan.time_s().mean / fastest.solution.plan.time_s(), 1, 0.01);
}

}  // namespace
}  // namespace cowatt
