#include "exec/measure/run_energy.hpp"

#include <gmock/gmock.h>

#include "device/demands.hpp"
#include "device/sim/board.hpp"

namespace cowatt {
namespace {

using testing::HasSubstr;

/// A card in virtual time, whose true energy is known.
struct Card {
  explicit Card(const sim::SimOptions& options = {.noise = 0}) : board(options) {}

  /// A program that starts a moment after `prepare`, idles, works, and idles again.
  CardCost run(double idle_s, double busy_s) {
    energy.prepare(true);
    board.sleep_s(0.037);
    const double began_s = board.now_s();
    const double before_j = board.true_energy_j();
    sim::Job job{.tenant = {test::kArithmetic}};
    pass(idle_s);
    board.start(job, 1e18);
    pass(busy_s);
    board.remove(job);
    pass(idle_s);
    true_j = board.true_energy_j() - before_j;
    CardCost cost;
    energy.finish(began_s, board.now_s(), cost);
    return cost;
  }

  void pass(double seconds) {
    const double end_s = board.now_s() + seconds;
    while (board.now_s() < end_s - 1e-9) {
      board.sleep_s(std::min(energy.integrates() ? 0.01 : 0.1, end_s - board.now_s()));
      energy.sample();
    }
  }

  sim::Board board;
  RunEnergy energy{board, board};
  double busy_w = sim::steady_state(std::vector<sim::Tenant>{{test::kArithmetic}}).power_w;
  double true_j = 0;
};

TEST(RunEnergy, IsTheTrueEnergyWhereverARunEndsBetweenTheCountersSteps) {
  Card card;
  for (const double busy_s : {0.31, 0.55, 0.99, 10.04}) {
    for (const double idle_s : {0.0, 0.42}) {
      const CardCost cost = card.run(idle_s, busy_s);
      EXPECT_NEAR(cost.energy_j.value(), card.true_j, 0.01 * card.true_j) << busy_s;
      EXPECT_EQ(cost.energy_source, EnergySource::counter);
      EXPECT_NEAR(cost.peak_power_w.value(), card.busy_w, 0.01 * card.busy_w);
      EXPECT_NEAR(cost.idle_power_w.value(), sim::kIdleW, 0.05 * sim::kIdleW);
    }
  }
}

TEST(RunEnergy, PowerIsIntegratedWithoutACounter) {
  Card card({.energy_counter = false, .noise = 0});
  const CardCost cost = card.run(0.5, 2);
  EXPECT_NEAR(cost.energy_j.value(), card.true_j, 0.01 * card.true_j);
  EXPECT_EQ(cost.energy_source, EnergySource::integrated_power);
}

TEST(RunEnergy, ACounterThatStopsGivesWayToThePowerSensor) {
  Card card({.counter_freezes_at_s = 4, .noise = 0});
  const CardCost cost = card.run(1, 8);
  EXPECT_NEAR(cost.energy_j.value(), card.true_j, 0.02 * card.true_j);
  EXPECT_EQ(cost.energy_source, EnergySource::integrated_power);
  EXPECT_THAT(cost.energy_note, HasSubstr("has stopped"));
}

TEST(RunEnergy, WhatCannotBeMeasuredHasAReasonAndNoFigure) {
  const auto reason = [](const sim::SimOptions& options, double busy_s) {
    const CardCost cost = Card(options).run(0, busy_s);
    EXPECT_EQ(cost.energy_j, std::nullopt);
    return cost.energy_note;
  };
  EXPECT_THAT(reason({}, 0.1), HasSubstr("at least 0.2 s"));
  EXPECT_THAT(reason({.energy_counter = false, .power_sensor = false}, 1), HasSubstr("neither"));
  EXPECT_THAT(reason({.power_sensor = false, .counter_freezes_at_s = 4}, 8), HasSubstr("stopped"));
}

TEST(RunEnergy, TheNextRunWaitsForTheCardToRestButNotForEver) {
  const auto wait_s = [](double lingering_s) {
    Card card;
    static_cast<void>(card.run(0, 1));
    sim::Job job{.tenant = {test::kArithmetic}};
    card.board.start(job,
                     lingering_s * sim::steady_state(std::vector{job.tenant}).rates_per_s.front());
    const double began_s = card.board.now_s();
    card.energy.prepare(true);
    return card.board.now_s() - began_s;
  };
  EXPECT_NEAR(wait_s(1), 1.15, 0.15);
  EXPECT_NEAR(wait_s(60), 3, 0.2);
}

}  // namespace
}  // namespace cowatt
