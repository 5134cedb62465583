// The whole path from a trial to the driver's calls. These run in real time, so they assert only
// what holds however slow the host is.

#include <gmock/gmock.h>

#include "device/open_gpu.hpp"
#include "exec/plan_runner.hpp"
#include "exec/trial_runner.hpp"
#include "fakes/fake_gpu.hpp"
#include "sharing/green.hpp"
#include "sharing/solo.hpp"
#include "sharing/streams.hpp"
#include "support/errors.hpp"
#include "workloads/catalog.hpp"
#include "workloads/user/library_workload.hpp"

namespace cowatt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr WindowRules kBrief{.warmup_s = 0.3, .least_s = 0.2, .most_s = 0.2};

class OnFakeDriver : public test::FakeGpu {
 protected:
  void open(const std::string& settings, double timeout_s = 60) {
    configure(settings);
    gpu_ = open_gpu({.timeout_s = timeout_s});
    rig_.emplace(*gpu_);
    for (const std::string& name : names_) {
      rig_->add(library_workload(test::fake_workload(), name));
    }
  }

  void TearDown() override {
    rig_.reset();
    gpu_.reset();
    FakeGpu::TearDown();
  }

  [[nodiscard]] Configuration split() const {
    return on_green(gpu_->info(), names_, std::vector{84.0, 48.0}, 0).value();
  }
  Trial run(const Configuration& configuration) { return run_trial(*rig_, configuration, kBrief); }

  std::vector<std::string> names_{"compute", "memory"};
  std::unique_ptr<Gpu> gpu_;
  std::optional<Rig> rig_;
};

TEST_F(OnFakeDriver, EveryMechanismGivesAMeasuredTrial) {
  open("host_pid=5000077 display=9");
  const GpuInfo& info = gpu_->info();
  for (const Configuration& configuration :
       {alone(info, "compute"), alone(info, split().members[0]), split(),
        on_streams(info, names_, "memory")}) {
    const Trial trial = run(configuration);
    SCOPED_TRACE(describe(configuration) + ": " + trial.note);
    EXPECT_EQ(trial.status, Status::valid);
    EXPECT_EQ(trial.origin, Origin::measured);
    EXPECT_EQ(trial.energy_source, EnergySource::counter);
    EXPECT_EQ(trial.environment.driver, "999.1");
    EXPECT_TRUE(trial.counters.sm_pct);
    EXPECT_GT(trial.power_w, 0);
    for (const MemberResult& result : trial.results) {
      EXPECT_GT(result.rate_per_s, 0);
      EXPECT_LE(result.rate_per_s, 2001);
      EXPECT_GE(result.p50_s, 1.0 / 2001);
      EXPECT_GE(result.p99_s, result.p50_s);
    }
  }
}

TEST_F(OnFakeDriver, APlanDoesExactlyItsWork) {
  open("");
  const Plan plan{
      .phases = {{{.configuration = split(), .rates_per_s = {{1273}, {2000}}}, 0.2},
                 {{.configuration = alone(gpu_->info(), "compute"), .rates_per_s = {{2000}}}, 0.1}},
      .work = {{"compute", 455}, {"memory", 401}}};
  const PlanRun done = run_plan(*rig_, plan);
  EXPECT_THAT(done.iterations, ElementsAre(Pair("compute", 455), Pair("memory", 401)));
  EXPECT_GT(done.cost.time_s, 0.29);
  EXPECT_GT(done.cost.energy_j, 0);
}

TEST_F(OnFakeDriver, PowerIsIntegratedWithoutACounter) {
  open("no_energy no_gpm");
  const Trial trial = run(split());
  EXPECT_EQ(trial.status, Status::valid);
  EXPECT_EQ(trial.energy_source, EnergySource::integrated_power);
  EXPECT_GE(trial.power_w, 99.9);
  EXPECT_EQ(trial.counters, Counters{});
}

TEST_F(OnFakeDriver, AForeignProcessDisturbsATrial) {
  open("host_pid=5000077");
  configure("host_pid=5000077 foreign=5000031");
  const Trial trial = run(split());
  EXPECT_EQ(trial.status, Status::disturbed);
  EXPECT_THAT(trial.note, HasSubstr("(pid 5000031)"));
}

TEST_F(OnFakeDriver, AHangingKernelEndsItsTrialAndNothingWaitsForIt) {
  open("hang_below=60", 1);
  EXPECT_EQ(run(split()).status, Status::stuck);
  EXPECT_FALSE(gpu_->usable());
}

TEST_F(OnFakeDriver, AFaultingKernelFailsItsTrial) {
  open("fault_below=60");
  const Trial trial = run(split());
  EXPECT_EQ(trial.status, Status::failed);
  EXPECT_THAT(trial.note, HasSubstr("compute-sanitizer"));
  EXPECT_FALSE(gpu_->usable());
}

TEST_F(OnFakeDriver, ALostGpuIsAnErrorAndNoTrial) {
  open("");
  configure("lost");
  EXPECT_THAT(test::error_of(Fault::machine, [&] { return run(split()); }),
              HasSubstr("GPU is lost"));
}

TEST_F(OnFakeDriver, SettingUpNamesTheWorkloadThatDoesNotFitOrDidNotRun) {
  open("memory_mib=16");
  EXPECT_THAT(test::error_of(Fault::machine, [&] { rig_->add(builtin_workload("triad:n=3Mi")); }),
              HasSubstr("setting up 'triad:n=3145728': allocating 12 MiB"));
  EXPECT_THAT(test::error_of(Fault::workload, [&] { rig_->add(builtin_workload("triad:n=12Ki")); }),
              HasSubstr("setting up 'triad:n=12288': wrong output"));
  EXPECT_TRUE(gpu_->usable());
}

TEST_F(OnFakeDriver, RunningOutOfMemoryInSettingUpNamesWhatHoldsIt) {
  open("memory_mib=16");
  const auto explained = testing::AllOf(HasSubstr("too little is free of the GPU's 16"),
                                        HasSubstr("all its workloads at once (2 so far"),
                                        HasSubstr("study fewer workloads at a time"));
  EXPECT_THAT(test::error_of(Fault::machine, [&] { rig_->add(builtin_workload("triad:n=3Mi")); }),
              explained);
  // A library reports it in words, as if it were its own fault.
  const Workload library{.name = "mine", .set_up = [](Compute&) -> std::unique_ptr<Kernel> {
                           throw Error(Fault::workload, "create failed: out of memory", "mend it");
                         }};
  EXPECT_THAT(test::error_of(Fault::machine, [&] { rig_->add(library); }), explained);
}

}  // namespace
}  // namespace cowatt
