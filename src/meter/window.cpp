#include "meter/window.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "core/error.hpp"

namespace cowatt {
namespace {

/// Marks come at steps of the counter, so a length is met when it is within half of one.
constexpr double kSlackS = 0.05;
/// The power sensor is read once per block, so a smaller gap is within its own noise.
constexpr double kDisagreement = 0.05;

Estimate power_over(std::span<const Mark> marks) {
  std::vector<double> blocks;
  for (std::size_t i = 1; i < marks.size(); ++i) {
    blocks.push_back(mean_power_w(marks[i - 1], marks[i]));
  }
  return {mean_power_w(marks.front(), marks.back()), estimate(blocks).ci};
}

Observations summarise(std::span<const Observations> readings) {
  Observations summary;
  for (const auto sensor : {&Observations::core_mhz, &Observations::mem_mhz,
                            &Observations::temperature_c, &Observations::memory_power_w}) {
    std::vector<double> values;
    for (const Observations& reading : readings) {
      if (reading.*sensor) {
        values.push_back(*(reading.*sensor));
      }
    }
    if (!values.empty()) {
      summary.*sensor = estimate(values).mean;
    }
  }
  std::set<std::string> reasons;
  for (const Observations& reading : readings) {
    reasons.insert(reading.throttle.begin(), reading.throttle.end());
  }
  summary.throttle.assign(reasons.begin(), reasons.end());
  return summary;
}

std::optional<std::string> disagreement(std::span<const Mark> marks, double counted_w) {
  for (const Mark& mark : marks) {
    if (!mark.integral_j) {
      return std::nullopt;
    }
  }
  const double sensed_w = (*marks.back().integral_j - *marks.front().integral_j) /
                          (marks.back().integral_time_s - marks.front().integral_time_s);
  if (std::abs(sensed_w / counted_w - 1) <= kDisagreement) {
    return std::nullopt;
  }
  return fmt::format("the energy counter gives {:.0f} W but the power sensor {:.0f} W", counted_w,
                     sensed_w);
}

}  // namespace

Window measure_window(EnergyMeter& meter, const WindowRules& rules, const WindowWatch& watch) {
  if (rules.least_s < kShortestWindowS) {
    throw Error(Fault::input,
                fmt::format("a window of {:g} s is too short to measure", rules.least_s),
                fmt::format("ask for at least {:g} s", kShortestWindowS));
  }
  const double warmup_s = rules.warmup_s + meter.lag_s();
  const double warm_at_s = meter.clock().now_s() + warmup_s - kSlackS;
  std::vector<Mark> marks{meter.next_mark()};
  while (marks.front().time_s < warm_at_s) {
    watch({});
    marks.front() = meter.next_mark();
  }
  meter.sensors().start_counters();

  Window window{.edges_s = {marks.front().time_s}};
  std::vector<Observations> readings;
  bool enough = false;
  while (!enough) {
    readings.push_back(meter.sensors().observe());
    marks.push_back(meter.next_mark());
    window.edges_s.push_back(marks.back().time_s);
    window.power_w = power_over(marks);
    const bool precise = watch(window.edges_s) && window.power_w.within(rules.precision);
    const double seconds = window.seconds() + kSlackS;
    enough = marks.size() > 2 && seconds >= rules.least_s && (precise || seconds >= rules.most_s);
  }
  window.counters = meter.sensors().read_counters();
  window.observations = summarise(readings);
  // A sensor that averages over longer than the warm-up still remembers the load before.
  if (meter.sensors().power_smoothing_s() <= warmup_s) {
    if (const auto warning = disagreement(marks, window.power_w.mean)) {
      window.warnings.push_back(*warning);
    }
  }
  return window;
}

}  // namespace cowatt
