#include "meter/energy_meter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "core/statistics.hpp"

namespace cowatt {
namespace {

constexpr double kMarkSpacingS = 0.1;
constexpr double kPowerSpacingS = 0.01;
/// Reading starts this long before a step is due; the rest of the period is slept.
constexpr double kLeadS = 0.015;
constexpr double kBetweenReadsS = 200e-6;
/// A counter that stands still for this long is broken.
constexpr double kPatienceS = 2;

Error sensor_failure(const std::string& cause) {
  return {Fault::machine, cause,
          "run 'cowatt doctor', and check that nvidia-smi shows a power draw"};
}

}  // namespace

double mean_power_w(const Mark& from, const Mark& to) {
  if (to.time_s <= from.time_s || to.energy_j <= from.energy_j) {
    throw sensor_failure(
        fmt::format("no energy was counted in a window of {:.3f} s", to.time_s - from.time_s));
  }
  return (to.energy_j - from.energy_j) / (to.time_s - from.time_s);
}

EnergyMeter::EnergyMeter(Clock& clock, Sensors& sensors) : clock_(clock), sensors_(sensors) {
  calibrate();
  sample_power();
  if (!tick_s_ && !last_power_w_) {
    throw Error(Fault::machine, "the GPU reports neither energy nor power",
                "use a card whose power draw nvidia-smi shows");
  }
}

EnergySource EnergyMeter::source() const {
  return tick_s_ ? EnergySource::counter : EnergySource::integrated_power;
}

double EnergyMeter::lag_s() const { return tick_s_ ? 0 : sensors_.power_smoothing_s(); }

void EnergyMeter::calibrate() {
  constexpr int kSteps = 6;
  std::vector<Step> steps;
  std::vector<double> periods;
  std::vector<double> doubts;
  for (int i = 0; i < kSteps; ++i) {
    const auto step = await_step();
    if (!step) {
      return;
    }
    if (i > 0) {
      periods.push_back(step->time_s - last_step_s_);
    }
    steps.push_back(*step);
    doubts.push_back(step->doubt_s);
    last_step_s_ = step->time_s;
  }
  tick_s_ = median(periods);
  usual_doubt_s_ = median(doubts);
  grid_.emplace(*tick_s_);
  for (const Step& step : steps) {
    static_cast<void>(grid_->date(step.time_s, step.doubt_s));
  }
}

std::optional<EnergyMeter::Step> EnergyMeter::await_step() {
  // A read takes milliseconds, and is dated by its middle.
  double before_s = clock_.now_s();
  const double give_up_s = before_s + kPatienceS;
  const auto first = sensors_.energy_j();
  double unchanged_s = (before_s + clock_.now_s()) / 2;
  while (first && unchanged_s < give_up_s) {
    clock_.sleep_s(kBetweenReadsS);
    before_s = clock_.now_s();
    const auto reading = sensors_.energy_j();
    const double read_s = (before_s + clock_.now_s()) / 2;
    if (!reading) {
      break;
    }
    if (*reading != *first) {
      return Step{(unchanged_s + read_s) / 2, *reading, (read_s - unchanged_s) / 2};
    }
    unchanged_s = read_s;
  }
  return std::nullopt;
}

EnergyMeter::Step EnergyMeter::next_step() {
  constexpr int kTries = 4;
  const double spacing_s = *tick_s_ * std::max(1.0, std::round(kMarkSpacingS / *tick_s_));
  for (int tries = 1;; ++tries) {
    // After a long pause the phase is lost, and only reading without a break finds the next step.
    clock_.sleep_until_s(last_step_s_ + spacing_s - std::min(kLeadS, *tick_s_ / 2));
    const auto step = await_step();
    if (!step) {
      throw sensor_failure("the GPU's energy counter has stopped");
    }
    last_step_s_ = step->time_s;
    // If the host was held up around the step, its time is vague: take the next one.
    if (step->doubt_s <= 2 * usual_doubt_s_ + 1e-3 || tries == kTries) {
      return {grid_->date(step->time_s, step->doubt_s), step->energy_j, step->doubt_s};
    }
  }
}

void EnergyMeter::sample_power() {
  const auto power_w = sensors_.power_w();
  const double now_s = clock_.now_s();
  if (power_w && last_power_w_) {
    integral_j_ += (*power_w + *last_power_w_) / 2 * (now_s - last_sample_s_);
  } else if (!tick_s_ && last_power_w_) {
    throw sensor_failure("the GPU's power sensor has stopped");
  }
  last_power_w_ = power_w;
  last_sample_s_ = now_s;
}

void EnergyMeter::poll() {
  if (!tick_s_ && clock_.now_s() - last_sample_s_ >= kPowerSpacingS) {
    sample_power();
  }
}

Mark EnergyMeter::next_mark() {
  if (tick_s_) {
    const Step step = next_step();
    sample_power();
    return {step.time_s, step.energy_j, last_power_w_ ? std::optional(integral_j_) : std::nullopt,
            last_sample_s_};
  }
  const double due_s = clock_.now_s() + kMarkSpacingS - kPowerSpacingS / 2;
  while (clock_.now_s() < due_s) {
    clock_.sleep_s(kPowerSpacingS);
    sample_power();
  }
  return {.time_s = last_sample_s_, .energy_j = integral_j_};
}

}  // namespace cowatt
