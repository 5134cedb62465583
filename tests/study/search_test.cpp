#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "exec/sim_rig.hpp"
#include "store/trial_table.hpp"
#include "study/study.hpp"
#include "support/paths.hpp"

namespace cowatt {
namespace {

using test::made_up;

class ActiveStudy : public testing::Test {
 protected:
  ActiveStudy() {
    workloads_.push_back(
        made_up("tensor", {.flops = 5e11, .pipe = Pipe::tensor, .dram_bytes = 2e8}));
    workloads_.push_back(made_up("mixed", {.flops = 1e10, .dram_bytes = 1e9}));
  }

  StudyResult run(const sim::SimOptions& card = {}) {
    test::SimRig bench(card, workloads_);
    return run_study(bench.rig, store_, options_, {});
  }

  test::ScratchFolder folder_;
  Store store_{folder_ / "cowatt.db", Store::Mode::write};
  std::vector<Workload> workloads_ = test::math_and_stream();
  StudyOptions options_{.largest_group = 2, .most_repeats = 1, .runs = 0};
};

TEST_F(ActiveStudy, FindsTheExhaustivePlanFromFewTrialsAndThenAddsNone) {
  const StudyResult active = run();
  EXPECT_EQ(run().reused, active.trials);
  options_.exhaustive = true;
  options_.fresh = true;
  const StudyResult exhaustive = run();
  EXPECT_LT(active.group_trials, exhaustive.group_trials / 3);
  EXPECT_LT(active.decision->solution.plan.energy_j(),
            1.02 * exhaustive.decision->solution.plan.energy_j());
}

TEST_F(ActiveStudy, KeepsToABudgetOfTrialsAcrossResumptionsWithItsRivals) {
  options_.runs = 1;
  options_.budget.trials = 3;
  EXPECT_EQ(run().group_trials, 3);
  EXPECT_EQ(run().group_trials, 3);
  options_.budget.trials = 5;
  EXPECT_EQ(run().group_trials, 5);
}

TEST_F(ActiveStudy, AnotherGoalHasItsOwnBudget) {
  options_.budget.trials = 3;
  run();
  options_.goal.max_slowdown.all = 1.6;
  EXPECT_GT(run().group_trials, 3);
}

TEST_F(ActiveStudy, GivenSplitsShutOutTheStoredOnes) {
  run();
  options_.given_splits = {{16, 116}};
  const StudyResult result = run();
  for (const Outcome& outcome : result.decision->outcomes) {
    if (outcome.configuration.mechanism == Mechanism::green) {
      EXPECT_THAT(outcome.configuration.members[0].sms, testing::AnyOf(16, 116));
    }
  }
}

TEST_F(ActiveStudy, LeavesAMarginSoThatItsRunsReachTheThroughputAskedFor) {
  options_.goal.objective = Objective::throughput;
  const auto throughput = [&] {
    const Solution solution = run().decision->solution;
    return solution.baseline.time_s() / solution.plan.time_s();
  };
  const double wanted = throughput() / 1.015;
  options_.goal = {.min_throughput = wanted};
  EXPECT_GT(throughput(), 1.009 * wanted);
}

TEST_F(ActiveStudy, KeepsToABudgetOfSeconds) {
  options_.budget.seconds = 3;
  EXPECT_GT(run().group_trials, 0);
  double spent_s = 0;
  for (const Trial& trial : store_.trials()) {
    spent_s += trial.stage == stage::kSearch ? *trial.warmup_s + *trial.window_s : 0;
  }
  EXPECT_LE(spent_s, 3);
}

TEST_F(ActiveStudy, RunsEveryStrategyOnTheSameWorkAndNoneBeatsOptimal) {
  options_.all_strategies = true;
  options_.runs = 1;
  const Proof proof = run().proof.value();
  EXPECT_EQ(proof.rivals.size(), 2);
  ASSERT_EQ(proof.strategies.size(), strategies().size() - 1);
  for (const Contender& other : proof.strategies) {
    SCOPED_TRACE(other.name);
    EXPECT_EQ(other.runs.at(0).iterations, proof.baseline.runs[0].iterations);
    EXPECT_GT(other.energy_j().mean, 0.99 * proof.plan.energy_j().mean);
    EXPECT_TRUE(std::ranges::any_of(other.plan.phases, [](const Phase& phase) {
      return phase.outcome.rates_per_s.size() > 1;
    }));
    for (const Phase& phase : other.plan.phases) {
      EXPECT_EQ(phase.outcome.origin, Origin::simulated);
    }
  }
}

TEST_F(ActiveStudy, RivalsRunTheirFastestPlansWhenTheGoalIsOutOfReach) {
  options_.all_strategies = true;
  options_.runs = 1;
  options_.goal.min_throughput = 1.99;
  const Proof bound = run().proof.value();
  options_.goal = {.objective = Objective::throughput};
  const Proof fastest = run().proof.value();
  for (std::size_t i = 0; i < bound.strategies.size(); ++i) {
    SCOPED_TRACE(bound.strategies[i].name);
    EXPECT_FALSE(bound.strategies[i].goal_met);
    EXPECT_TRUE(fastest.strategies[i].goal_met);
    EXPECT_NEAR(bound.strategies[i].plan.time_s() / fastest.strategies[i].plan.time_s(), 1, 0.01);
  }
}

TEST_F(ActiveStudy, WarnsWhenTheBudgetLeavesARivalUntried) {
  options_.all_strategies = true;
  options_.runs = 1;
  options_.budget.trials = 2;
  std::string warnings;
  test::SimRig bench({}, workloads_);
  static_cast<void>(run_study(bench.rig, store_, options_,
                              {.warning = [&](const std::string& text) { warnings += text; }}));
  EXPECT_THAT(warnings, testing::HasSubstr("--budget ran out before the plan of 'streams'"));
}

TEST_F(ActiveStudy, BandwidthRunsATripleThoughNoneOfItsPairsWasTried) {
  workloads_ = {made_up("stream", {.flops = 1e8, .dram_bytes = 1e9}), made_up("a", {.flops = 5e10}),
                made_up("b", {.flops = 2e10, .pipe = Pipe::fp64})};
  options_.strategy = "bandwidth";
  options_.largest_group = 3;
  EXPECT_EQ(run().decision->solution.plan.phases.front().outcome.rates_per_s.size(), 3);
}

TEST_F(ActiveStudy, ProtectsALatencyCriticalWorkload) {
  const auto worst_p99_s = [&] {
    double worst_s = 0;
    const StudyResult result = run();
    for (const Phase& phase : result.decision->solution.plan.phases) {
      if (const auto member = phase.outcome.configuration.find("tensor")) {
        worst_s = std::max(worst_s, phase.outcome.latencies.at(*member).p99_s);
      }
    }
    return worst_s;
  };
  const double alone_s = run().decision->references.at("tensor").latencies.at(0).p99_s;
  const double limit_s = (alone_s + worst_p99_s()) / 2;
  ASSERT_GT(limit_s, 1.02 * alone_s);
  options_.goal.max_p99_s.named["tensor"] = limit_s;
  EXPECT_LE(worst_p99_s(), limit_s);
}

TEST_F(ActiveStudy, NeverReturnsToAConfigurationThatWentWrong) {
  const StudyResult result = run(test::troubled(sim::Mishap::wrong_output, 52));
  ASSERT_FALSE(result.void_trials.empty());
  for (const Trial& trial : result.void_trials) {
    EXPECT_EQ(trial.stage, stage::kProfile);
  }
}

TEST(ActiveSearch, ComesWithinTwoPercentOnTheRecordingFromFewOfItsPairs) {
  std::vector<Trial> known;
  std::vector<Trial> all;
  std::map<Configuration, Trial> hidden;
  for (const Trial& trial : read_trial_table(test::source_dir() / "examples/h200-study.csv")) {
    if (trial.stage == stage::kProfile) {
      known.push_back(all.emplace_back(trial));
    } else if (trial.stage == stage::kGroups) {
      hidden.emplace(trial.configuration, all.emplace_back(trial));
    }
  }
  Question question{.scope = {.largest_group = 2}};
  question.scope.veto = [&](const Configuration& wanted) { return !hidden.contains(wanted); };
  const std::size_t solos = known.size();
  for (std::size_t before = 0; before != known.size();) {
    before = known.size();
    for (const Configuration& wanted : worth_trying(known, question)) {
      known.push_back(hidden.at(wanted));
    }
  }
  EXPECT_LE(known.size() - solos, hidden.size() * 15 / 100);
  EXPECT_LT(decide(average_repeats(known), question).solution.plan.energy_j(),
            1.02 * decide(average_repeats(all), question).solution.plan.energy_j());
}

}  // namespace
}  // namespace cowatt
