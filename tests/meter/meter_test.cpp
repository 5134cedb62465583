#include <gmock/gmock.h>

#include <cmath>

#include "device/demands.hpp"
#include "device/sim/sim_gpu.hpp"
#include "meter/span.hpp"
#include "meter/tick_grid.hpp"
#include "meter/window.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using test::error_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A meter on a simulated card without noise, whose true power and energy are known.
struct Bench {
  explicit Bench(sim::SimOptions options = {}, const Demand& demand = test::kArithmetic)
      : gpu(quiet(std::move(options))),
        kernel(gpu.stand_in(demand)),
        busy_w(sim::steady_state(std::vector<sim::Tenant>{{demand}}).power_w) {}

  static sim::SimOptions quiet(sim::SimOptions options) {
    options.noise = 0;
    return options;
  }

  Window busy_window(const WindowRules& rules = {}, bool content = true) {
    lane->start(Lane::kEndless);
    return measure_window(meter, rules, [&](std::span<const double>) { return content; });
  }

  void work(std::int64_t iterations) {
    lane->start(iterations);
    while (lane->busy()) {
      meter.poll();
      gpu.clock().sleep_s(1e-4);
    }
  }

  sim::SimGpu gpu;
  std::unique_ptr<Kernel> kernel;
  double busy_w;
  std::unique_ptr<Lane> lane = gpu.open_lane({}, *kernel);
  EnergyMeter meter{gpu.clock(), gpu.sensors()};
};

TEST(EnergyMeter, LearnsTheCountersPeriod) {
  for (const double tick_s : {0.02, 0.1, 0.25}) {
    const Bench bench({.tick_s = tick_s});
    EXPECT_EQ(bench.meter.source(), EnergySource::counter);
    EXPECT_NEAR(bench.meter.tick_s().value(), tick_s, 0.004);
  }
}

TEST(EnergyMeter, MarksFallOnTicksWheneverTheyAreAskedFor) {
  Bench bench;
  for (const double pause_s : {0.0, 0.013, 0.05, 0.099, 0.31, 7.77}) {
    bench.gpu.clock().sleep_s(pause_s);
    const Mark mark = bench.meter.next_mark();
    EXPECT_NEAR(std::remainder(mark.time_s, 0.1), 0, 0.004) << pause_s;
    const double since_s = bench.gpu.clock().now_s() - mark.time_s;
    EXPECT_NEAR(mark.energy_j, bench.gpu.sensors().true_energy_j() - since_s * sim::kIdleW, 0.25);
  }
}

TEST(TickGrid, DatesStepsBetterThanOneSightingDoes) {
  TickGrid grid(0.101);
  for (int tick = 0; tick < 200; tick += tick == 100 ? 40 : 1) {
    const double dated_s = grid.date(0.1 * tick + (tick % 2 == 0 ? 0.002 : -0.002), 0.002);
    EXPECT_NEAR(dated_s, 0.1 * tick, tick < 30 ? 0.0021 : 0.0005) << tick;
  }
}

TEST(TickGrid, FollowsACounterThatChangesItsPhase) {
  TickGrid grid(0.1);
  for (int tick = 0; tick < 40; ++tick) {
    const double seen_s = 0.1 * tick + (tick < 20 ? 0 : 0.03);
    EXPECT_NEAR(grid.date(seen_s, 0.002), seen_s, 1e-9) << tick;
  }
}

TEST(EnergyMeter, RefusesACardWithNeitherEnergyNorPower) {
  EXPECT_THAT(error_of(Fault::machine,
                       [] { Bench bench({.energy_counter = false, .power_sensor = false}); }),
              HasSubstr("neither energy nor power"));
}

TEST(EnergyMeter, NoCountedEnergyIsAnErrorAndNeverZeroWatts) {
  EXPECT_EQ(mean_power_w({1, 100}, {3, 700}), 300);
  for (const Mark& end : {Mark{2, 100}, Mark{2, 5}, Mark{1, 200}}) {
    EXPECT_THAT(error_of(Fault::machine, [&] { return mean_power_w({1, 100}, end); }),
                HasSubstr("no energy was counted"));
  }
}

TEST(Window, GivesTheTruePowerWhateverThePhaseOfTheCounter) {
  // Reading at arbitrary moments would be off by up to a tenth.
  for (const double offset_s : {0.0, 0.021, 0.048, 0.087}) {
    Bench bench;
    bench.gpu.clock().sleep_s(offset_s);
    const Window window = bench.busy_window(kThoroughWindow);
    EXPECT_NEAR(window.power_w.mean / bench.busy_w, 1, 0.004) << offset_s;
    EXPECT_TRUE(window.power_w.ci);
    EXPECT_THAT(window.warnings, IsEmpty());
  }
}

TEST(Window, DiscardsTheWarmUp) {
  Bench bench;
  const double began_s = bench.gpu.clock().now_s();
  const Window window = bench.busy_window({.warmup_s = 2});
  EXPECT_NEAR(window.edges_s.front() - began_s, 2, 0.1);
}

TEST(Window, GrowsUntilPreciseOrOutOfTime) {
  const WindowRules loose{.least_s = 0.5, .most_s = 2, .precision = 0.2};
  EXPECT_NEAR(Bench().busy_window(loose).seconds(), 0.5, 0.01);
  EXPECT_NEAR(Bench().busy_window(loose, false).seconds(), 2, 0.01);

  Bench unsteady;
  const Window window = measure_window(unsteady.meter, loose, [&, on = false](auto) mutable {
    on = !on;
    unsteady.lane->start(on ? Lane::kEndless : 0);
    return true;
  });
  EXPECT_GT(window.seconds(), 1);
  EXPECT_NEAR(window.power_w.mean, (sim::kIdleW + unsteady.busy_w) / 2, window.power_w.ci.value());
}

TEST(Window, LastsWholeSecondsAtThePowerLimit) {
  const auto seconds = [](const WindowRules& rules) {
    return Bench({}, test::kTensor).busy_window(rules).seconds();
  };
  EXPECT_NEAR(seconds({.least_s = 0.3, .most_s = 0.3}), 1, 0.01);
  EXPECT_NEAR(seconds({.least_s = 1.5, .most_s = 1.5}), 2, 0.01);
}

TEST(Window, LeavesOutReadingsThatCouldShowTheLoadBefore) {
  const Window brief = Bench().busy_window({.warmup_s = 0, .least_s = 0.2, .most_s = 0.2});
  EXPECT_EQ(brief.counters, Counters{});
  EXPECT_FALSE(brief.observations.memory_power_w);
  EXPECT_TRUE(Bench().busy_window(kThoroughWindow).observations.memory_power_w);
}

TEST(Window, RecordsClocksThrottlingAndCounters) {
  const Window window = Bench({}, test::kTensor).busy_window();
  EXPECT_LT(window.observations.core_mhz.value(), sim::kTopCoreMhz);
  EXPECT_EQ(window.observations.mem_mhz, sim::kMemoryMhz);
  EXPECT_THAT(window.observations.throttle, ElementsAre("power_cap"));
  EXPECT_GT(window.counters.tensor_pct.value(), 50);
}

TEST(Window, IntegratesPowerWhereTheCounterIsAbsentOrDead) {
  for (const sim::SimOptions& options :
       {sim::SimOptions{.energy_counter = false}, sim::SimOptions{.counter_freezes_at_s = 0}}) {
    Bench bench(options);
    EXPECT_EQ(bench.meter.source(), EnergySource::integrated_power);
    EXPECT_FALSE(bench.meter.tick_s());
    EXPECT_NEAR(bench.busy_window().power_w.mean / bench.busy_w, 1, 1e-6);
  }
}

TEST(Window, NeedsNoPowerSensorBesideACounter) {
  Bench bench({.power_sensor = false});
  const Window window = bench.busy_window();
  EXPECT_NEAR(window.power_w.mean / bench.busy_w, 1, 0.01);
  EXPECT_THAT(window.warnings, IsEmpty());
}

TEST(Window, WarnsWhenTheSensorsDisagreeAndTrustsTheCounter) {
  for (const double gain : {0.8, 1.2}) {
    Bench bench({.power_sensor_gain = gain});
    const Window window = bench.busy_window();
    EXPECT_THAT(window.warnings,
                ElementsAre(AllOf(HasSubstr("energy counter"),
                                  HasSubstr(std::to_string(std::lround(gain * bench.busy_w))))));
    EXPECT_NEAR(window.power_w.mean / bench.busy_w, 1, 0.01);
  }
  EXPECT_THAT(Bench({.power_sensor_gain = 1.02}).busy_window().warnings, IsEmpty());
}

TEST(Window, RefusesToBeTooShort) {
  EXPECT_THAT(error_of(Fault::input, [] { return Bench().busy_window({.least_s = 0.05}); }),
              AllOf(HasSubstr("0.05 s is too short"), HasSubstr("at least")));
}

TEST(Window, HasAnIntervalEvenIfTheCounterIsSlowerThanTheWindow) {
  Bench bench({.tick_s = 1});
  const Window window = bench.busy_window({.least_s = 0.2, .most_s = 0.2});
  EXPECT_NEAR(window.power_w.mean / bench.busy_w, 1, 0.01);
  EXPECT_TRUE(window.power_w.ci);
}

TEST(Window, ACounterThatStopsIsAnError) {
  Bench bench({.counter_freezes_at_s = 10});
  EXPECT_THAT(
      error_of(Fault::machine, [&] { return bench.busy_window({.least_s = 20, .most_s = 20}); }),
      HasSubstr("energy counter has stopped"));
}

TEST(Span, CountsTheWorkAndNotTheIdleTimeAroundIt) {
  for (const bool counter : {true, false}) {
    for (const std::int64_t iterations : {730, 1000, 2345}) {
      Bench bench({.energy_counter = counter});
      const Cost cost = measure_span(bench.meter, [&] { bench.work(iterations); });
      const auto milestones = bench.lane->milestones();
      const double true_s = milestones.back().time_s - milestones.front().time_s;
      EXPECT_NEAR(cost.time_s, true_s, 2e-4);
      EXPECT_NEAR(cost.energy_j / (true_s * bench.busy_w), 1, 0.01) << counter << iterations;
    }
  }
}

TEST(Span, RefusesWorkTooShortToMeasure) {
  Bench bench;
  EXPECT_THAT(
      error_of(Fault::input, [&] { return measure_span(bench.meter, [&] { bench.work(20); }); }),
      HasSubstr("0.020 s is too short"));
}

}  // namespace
}  // namespace cowatt
