// Trials, plans and diagnoses on the simulated GPU, where the true figures are known.

#include <gmock/gmock.h>

#include <cmath>

#include "exec/diagnosis.hpp"
#include "exec/plan_runner.hpp"
#include "exec/rates.hpp"
#include "exec/sim_rig.hpp"
#include "exec/trial_runner.hpp"
#include "sharing/solo.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using sim::Mishap;
using test::error_of;
using test::SimRig;
using test::troubled;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

Outcome truth(const SimRig& bench, const Configuration& configuration) {
  std::vector<sim::Tenant> tenants;
  tenants.reserve(configuration.members.size());
  for (const Member& member : configuration.members) {
    tenants.push_back({bench.rig.workload(member.workload).demand, member.sms});
  }
  const sim::SteadyState state = sim::steady_state(tenants);
  Outcome outcome{.configuration = configuration, .power_w = {state.power_w}};
  for (const double rate : state.rates_per_s) {
    outcome.rates_per_s.push_back({rate});
  }
  return outcome;
}

/// A second of sharing, and then half a second of "math" alone.
Plan shared_then_alone(const SimRig& bench) {
  Plan plan{.phases = {{truth(bench, bench.split()), 1},
                       {truth(bench, alone(bench.gpu.info(), "math")), 0.5}}};
  for (const Phase& phase : plan.phases) {
    for (std::size_t i = 0; i < phase.outcome.rates_per_s.size(); ++i) {
      plan.work[phase.outcome.configuration.members[i].workload] +=
          std::round(phase.seconds * phase.outcome.rates_per_s[i].mean);
    }
  }
  return plan;
}

TEST(Rates, InterpolateBetweenMilestones) {
  const std::vector<Milestone> curve{{1, 0}, {2, 10}, {4, 70}};
  EXPECT_EQ(work_at(curve, 0.5), 0);
  EXPECT_EQ(work_at(curve, 3), 40);
  EXPECT_EQ(work_at(curve, 9), 70);
  EXPECT_EQ(rate_between(curve, std::vector{2.0, 3.0, 4.0}).ci, 0);
  const Estimate uneven = rate_between(curve, std::vector{1.0, 2.0, 4.0});
  EXPECT_DOUBLE_EQ(uneven.mean, 70.0 / 3);
  EXPECT_GT(uneven.ci.value(), 10);
}

TEST(Rates, LatencyComesFromLoneIterationsInTheWindow) {
  // Batches of nine alternate with lone iterations, of which every fiftieth is slow.
  std::vector<Milestone> curve{{0, 0}, {50, 1}};
  for (int i = 1; i <= 1000; ++i) {
    curve.push_back({curve.back().time_s + 9, curve.back().iterations + 9});
    curve.push_back({curve.back().time_s + (i % 50 == 0 ? 7 : 2), curve.back().iterations + 1});
  }
  const Latency all = latency_between(curve, 50, 1e6).value();
  EXPECT_EQ(all.p50_s, 2);
  EXPECT_EQ(all.p99_s, 7);
  EXPECT_EQ(latency_between(curve, 50, 400).value().p99_s, 2);
  EXPECT_FALSE(latency_between(curve, 51, 58));
}

TEST(SimTrial, MeasuresTheTrueRatesAndPowerInASecondAndAHalf) {
  SimRig bench({.noise = 0});
  const double began_s = bench.gpu.clock().now_s();
  const Trial trial = run_trial(bench.rig, bench.split(), kThoroughWindow);
  EXPECT_LE(bench.gpu.clock().now_s() - began_s, 1.5);
  const Outcome expected = truth(bench, bench.split());
  EXPECT_EQ(trial.status, Status::valid);
  EXPECT_EQ(trial.note, "");
  EXPECT_NEAR(trial.power_w / expected.power_w.mean, 1, 0.004);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_NEAR(trial.results[i].rate_per_s / expected.rates_per_s[i].mean, 1, 1e-6);
    EXPECT_TRUE(trial.results[i].rate_ci_per_s);
  }
  EXPECT_EQ(bench.gpu.sensors().power_w(), sim::kIdleW) << "it left work running";
}

TEST(SimTrial, RecordsWhatRanWhereAndHowItWasMetered) {
  SimRig bench({.uuid = "card", .driver = "1.2", .energy_counter = false});
  const Trial trial = run_trial(bench.rig, bench.split(), {});
  EXPECT_EQ(trial.configuration, bench.split());
  EXPECT_EQ(trial.origin, Origin::simulated);
  EXPECT_EQ(trial.energy_source, EnergySource::integrated_power);
  EXPECT_EQ(trial.environment.gpu_uuid, "card");
  EXPECT_EQ(trial.environment.driver, "1.2");
  EXPECT_EQ(trial.environment.enforced_power_limit_w, 700);
  EXPECT_EQ(trial.results[1].parameters, "n=1");
  EXPECT_EQ(trial.results[1].source_hash, "v1");
  EXPECT_EQ(trial.results[1].dram_bytes, test::kStreaming.dram_bytes);
  EXPECT_THAT(trial.started_at, testing::MatchesRegex("[-0-9]{10}T[:0-9]{8}Z"));
  EXPECT_NE(run_trial(bench.rig, bench.split(), {}).id, trial.id);
}

TEST(SimTrial, KeepsASensorWarningAndStaysValid) {
  SimRig bench({.power_sensor_gain = 1.3});
  const Trial trial = run_trial(bench.rig, bench.split(), {});
  EXPECT_EQ(trial.status, Status::valid);
  EXPECT_THAT(trial.note, HasSubstr("power sensor"));
}

TEST(SimTrial, AWrongOutputVoidsOnlyThePartitionThatGaveIt) {
  SimRig bench(troubled(Mishap::wrong_output, 48));
  const Trial trial = run_trial(bench.rig, bench.split(48), {});
  EXPECT_EQ(trial.status, Status::wrong_output);
  EXPECT_THAT(trial.note, HasSubstr("wrong output from 'stream'"));
  EXPECT_EQ(run_trial(bench.rig, bench.split(56), {}).status, Status::valid);
}

TEST(SimTrial, OtherTroublesComeBackAsItsStatus) {
  const auto trial_on = [](const sim::SimOptions& options) {
    SimRig bench(options);
    const Trial trial = run_trial(bench.rig, bench.split(), {.least_s = 5, .most_s = 5});
    return std::pair(trial.status, trial.note);
  };
  EXPECT_THAT(trial_on(troubled(Mishap::stuck, 48)), Pair(Status::stuck, HasSubstr("--timeout")));
  EXPECT_THAT(trial_on(troubled(Mishap::refused, 48)),
              Pair(Status::failed, HasSubstr("does not fit")));
  EXPECT_THAT(trial_on({.intruder_at_s = 4}), Pair(Status::disturbed, HasSubstr("pid 4242")));
}

TEST(SimTrial, AFailingSensorOrAnInterruptionGivesNoTrial) {
  SimRig broken({.counter_freezes_at_s = 4});
  EXPECT_THAT(
      error_of(Fault::machine,
               [&] { return run_trial(broken.rig, broken.split(), {.least_s = 5, .most_s = 5}); }),
      HasSubstr("counter has stopped"));
  SimRig bench;
  bench.cancelled = true;
  EXPECT_THAT(error_of(Fault::interrupted, [&] { return run_trial(bench.rig, bench.split(), {}); }),
              HasSubstr("the same command resumes"));
}

TEST(SimRig, MeasuresIdlePowerAndRefusesAWorkloadTwice) {
  SimRig bench;
  EXPECT_NEAR(measure_idle_power(bench.rig).mean, sim::kIdleW, 1.5);
  EXPECT_THAT(error_of(Fault::input, [&] { bench.rig.add(test::made_up("math", {})); }),
              HasSubstr("'math' is given twice"));
}

TEST(SimPlan, CostsWhatTrueFiguresPromise) {
  SimRig bench({.noise = 0});
  const Plan plan = shared_then_alone(bench);
  const PlanRun run = run_plan(bench.rig, plan);
  EXPECT_NEAR(run.cost.time_s / plan.time_s(), 1, 0.005);
  EXPECT_NEAR(run.cost.energy_j / plan.energy_j(), 1, 0.005);
  ASSERT_EQ(run.phases.size(), 2);
  EXPECT_NEAR(run.phases[0].seconds, 1, 0.005);
  EXPECT_NEAR(run.phases[1].seconds, 0.5, 0.005);
}

TEST(SimPlan, DoesExactlyItsWorkHoweverWrongTheRates) {
  for (const double error : {0.3, 0.9, 1.0, 1.1, 3.0}) {
    SimRig bench;
    Plan plan = shared_then_alone(bench);
    plan.phases[0].outcome.rates_per_s[0].mean *= error;
    plan.work = {{"math", 1100.4}, {"stream", 1999.6}};
    const PlanRun run = run_plan(bench.rig, plan);
    EXPECT_THAT(run.iterations, ElementsAre(Pair("math", 1100), Pair("stream", 2000))) << error;
    EXPECT_EQ(run.phases[0].iterations[0] + run.phases[1].iterations[0], 1100);
    // The work was really done: it took the time that the slower member needs.
    EXPECT_GT(run.cost.time_s, 0.99 * 2000 / plan.phases[0].outcome.rates_per_s[1].mean);
  }
}

TEST(SimPlan, GivesNoFiguresIfAnythingWentWrong) {
  const auto failure = [](Fault fault, const sim::SimOptions& options) {
    SimRig bench(options);
    Plan plan = shared_then_alone(bench);
    plan.work["math"] += 10'000;
    return error_of(fault, [&] { return run_plan(bench.rig, plan); });
  };
  const auto names_the_phase = HasSubstr("math on 84 SMs + stream on 48 SMs");
  EXPECT_THAT(failure(Fault::workload, troubled(Mishap::wrong_output, 48)),
              AllOf(names_the_phase, HasSubstr("wrong output from 'stream'")));
  EXPECT_THAT(failure(Fault::workload, troubled(Mishap::stuck, 48)),
              AllOf(names_the_phase, HasSubstr("stuck")));
  EXPECT_THAT(failure(Fault::machine, {.intruder_at_s = 8}), HasSubstr("pid 4242"));
}

TEST(SimDiagnosis, SaysWhatIsMissingAndWhetherAStudyCanRun) {
  const auto verdict = [](const sim::SimOptions& options) {
    sim::SimGpu gpu(options);
    const Diagnosis diagnosis = diagnose(gpu);
    std::string text = diagnosis.ready ? "ready" : "not ready";
    for (const Finding& finding : diagnosis.findings) {
      text += finding.works ? "" : " " + finding.topic;
    }
    return text;
  };
  EXPECT_EQ(verdict({}), "ready");
  EXPECT_EQ(verdict({.green_contexts = false}), "ready green_contexts");
  EXPECT_EQ(verdict({.energy_counter = false}), "ready energy_counter");
  EXPECT_EQ(verdict({.energy_counter = false, .power_sensor = false}),
            "not ready energy_counter power");
  EXPECT_EQ(verdict({.intruder_at_s = 0}), "not ready free");
}

}  // namespace
}  // namespace cowatt
