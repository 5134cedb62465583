#include "queue/gauge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cowatt::queue {
namespace {

constexpr double kTickS = 0.1;
constexpr double kShortestCountedS = 1;
constexpr double kCountingS = 0.15;
constexpr double kSmoothingS = 0.5;
/// No program gets more of DRAM's bandwidth.
constexpr double kUsableDramPct = 90;
/// Without counters, a card that always has a kernel is taken to use this many of its SMs.
constexpr double kUsualSmsWhenBusy = 0.8;

}  // namespace

std::optional<Energy> energy_between(const Reading& from, const Reading& to) {
  const bool sensed = from.sensed_j && to.sensed_j > from.sensed_j;
  // A counter that fell was reset.
  if (from.counted_j && to.counted_j > from.counted_j &&
      to.time_s - from.time_s >= kShortestCountedS) {
    return Energy{*to.counted_j - *from.counted_j, EnergySource::counter};
  }
  return sensed
             ? std::optional(Energy{*to.sensed_j - *from.sensed_j, EnergySource::integrated_power})
             : std::nullopt;
}

Gauge::Gauge(std::unique_ptr<Monitor> monitor)
    : monitor_(std::move(monitor)),
      limit_w_(monitor_->sensors().power_limit_w().value_or(0)),
      looked_s_(monitor_->clock().now_s()),
      counting_since_s_(looked_s_) {
  monitor_->sensors().start_counters();
  look();
}

void Gauge::look() {
  Sensors& sensors = monitor_->sensors();
  const double now_s = monitor_->clock().now_s();
  const double passed_s = now_s - std::exchange(looked_s_, now_s);
  sensed_j_ += power_w_.value_or(0) * passed_s;
  if (const auto power_w = sensors.power_w(); power_w > 0) {
    power_w_ = power_w;
    idle_w_ = std::min(idle_w_.value_or(*power_w), *power_w);
  }
  busy_pct_ = monitor_->busy_pct();
  if (now_s >= counting_since_s_ + kCountingS) {
    counters_ = sensors.read_counters();
    sensors.start_counters();
    counting_since_s_ = monitor_->clock().now_s();
  }

  const double busy = busy_pct_.value_or(0) / 100;
  const double power =
      limit_w_ > idle_w() ? (power_w_.value_or(0) - idle_w()) / (limit_w_ - idle_w()) : 0;
  const double either = std::max(counters_.dram_pct.value_or(0) / kUsableDramPct, power);
  const double sms = counters_.sm_pct ? *counters_.sm_pct / 100 : kUsualSmsWhenBusy * busy;
  const double weight = 1 - std::exp(-passed_s / kSmoothingS);
  overlapping_load_ = std::lerp(overlapping_load_, std::max(sms, either), weight);
  sliced_load_ = std::lerp(sliced_load_, std::max(busy, either), weight);
}

Reading Gauge::reading() {
  const double now_s = monitor_->clock().now_s();
  const double power_w = power_w_.value_or(0);
  if (!counter_ || now_s > counter_->time_s + kTickS) {
    counter_ = {.time_s = now_s, .counted_j = monitor_->sensors().energy_j()};
  }
  Reading reading{.time_s = now_s};
  if (counter_->counted_j) {
    // It is half a step old on average.
    reading.counted_j = *counter_->counted_j + power_w * (now_s - counter_->time_s + kTickS / 2);
  }
  if (power_w_) {
    reading.sensed_j = sensed_j_ + power_w * (now_s - looked_s_);
  }
  return reading;
}

Reading Gauge::settled_reading() {
  Reading now = reading();
  if (now.counted_j && power_w_) {
    monitor_->clock().sleep_s(2 * kTickS);
    look();
    if (const Reading later = reading(); later.counted_j) {
      now.counted_j = *later.counted_j - *power_w_ * (later.time_s - now.time_s);
    }
  }
  return now;
}

}  // namespace cowatt::queue
