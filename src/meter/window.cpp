#include "meter/window.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"

namespace cowatt {
namespace {

/// Marks come at steps of the counter, so a length is met when it is within half of one.
constexpr double kSlackS = 0.05;
/// The power sensor is read once per block, so a smaller gap is within its own noise.
constexpr double kDisagreement = 0.05;
/// Clocks, throttle reasons and counters can show the load before for this long.
constexpr double kStaleS = 0.23;
/// Counters need this long between their two samples.
constexpr double kCountingS = 0.15;
/// Memory power is a running mean over a second, and is a step behind.
constexpr double kMemorySmoothingS = 1.1;
/// The driver holds the power limit as a mean over this long. Within it, power swings by a tenth or
/// more, so only whole cycles give the true mean.
constexpr double kPowerCycleS = 1;

std::vector<double> block_powers_w(std::span<const Mark> marks) {
  std::vector<double> blocks;
  for (std::size_t i = 1; i < marks.size(); ++i) {
    blocks.push_back(mean_power_w(marks[i - 1], marks[i]));
  }
  return blocks;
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

std::optional<std::string> disagreement(std::span<const Mark> marks) {
  if (!std::ranges::all_of(marks, [](const Mark& mark) { return mark.integral_j.has_value(); })) {
    return std::nullopt;
  }
  // The sensor trails the counter by a block or so: its first reading is passed over, and it may
  // show the power of any block.
  const Mark& from = marks[1];
  const double sensed_w = (*marks.back().integral_j - *from.integral_j) /
                          (marks.back().integral_time_s - from.integral_time_s);
  const auto [low_w, high_w] = std::ranges::minmax(block_powers_w(marks));
  if (sensed_w >= low_w * (1 - kDisagreement) && sensed_w <= high_w * (1 + kDisagreement)) {
    return std::nullopt;
  }
  return fmt::format("the energy counter gives {:.0f} W but the power sensor {:.0f} W",
                     mean_power_w(marks.front(), marks.back()), sensed_w);
}

/// Whether the power limit is holding the clock down. The throttle reason alone does not tell, as
/// it outlasts the load that caused it.
bool at_power_limit(std::span<const double> blocks_w, const Observations& seen,
                    std::optional<double> limit_w) {
  const bool flagged = std::ranges::find(seen.throttle, "power_cap") != seen.throttle.end();
  return limit_w && std::ranges::max(blocks_w) >= (flagged ? 0.85 : 0.98) * *limit_w;
}

/// Whether a window that has the blocks between `edges_s` may end.
bool long_enough(std::span<const double> edges_s, bool precise, bool limited,
                 const WindowRules& rules) {
  const auto met_s = [&](std::size_t back) {
    return edges_s[edges_s.size() - back] - edges_s.front() + kSlackS;
  };
  if (!limited) {
    return met_s(1) >= rules.least_s && (precise || met_s(1) >= rules.most_s);
  }
  // The last block must be the one that completes a cycle. It overshoots if a step was missed.
  const double cycles_s = std::floor(met_s(1) / kPowerCycleS) * kPowerCycleS;
  return met_s(2) < cycles_s && cycles_s + kSlackS >= rules.least_s &&
         (precise || cycles_s + kPowerCycleS > rules.most_s + kSlackS);
}

}  // namespace

Window measure_window(EnergyMeter& meter, const WindowRules& rules, const WindowWatch& watch) {
  if (rules.least_s < kShortestWindowS) {
    throw Error(Fault::input,
                fmt::format("a window of {:g} s is too short to measure", rules.least_s),
                fmt::format("ask for at least {:g} s", kShortestWindowS));
  }
  Sensors& sensors = meter.sensors();
  const double began_s = meter.clock().now_s();
  const std::optional<double> limit_w = sensors.power_limit_w();
  const double warmup_s = rules.warmup_s + meter.lag_s();
  std::vector<Mark> marks{meter.next_mark()};
  while (marks.front().time_s < began_s + warmup_s - kSlackS) {
    watch({});
    marks.front() = meter.next_mark();
  }

  Window window{.edges_s = {marks.front().time_s}};
  std::vector<Observations> readings;
  std::optional<double> counting_since_s;
  for (bool enough = false; !enough;) {
    if (!counting_since_s && marks.back().time_s >= began_s + kStaleS) {
      sensors.start_counters();
      counting_since_s = marks.back().time_s;
    }
    marks.push_back(meter.next_mark());
    window.edges_s.push_back(marks.back().time_s);
    if (const double age_s = marks.back().time_s - began_s; age_s >= kStaleS) {
      Observations& reading = readings.emplace_back(sensors.observe());
      reading.memory_power_w = age_s >= kMemorySmoothingS ? reading.memory_power_w : std::nullopt;
    }
    const std::vector<double> blocks_w = block_powers_w(marks);
    window.power_w = {mean_power_w(marks.front(), marks.back()), estimate(blocks_w).ci};
    window.observations = summarise(readings);
    const bool precise = watch(window.edges_s) && window.power_w.within(rules.precision);
    enough = marks.size() > 2 &&
             long_enough(window.edges_s, precise,
                         at_power_limit(blocks_w, window.observations, limit_w), rules);
  }
  if (counting_since_s && marks.back().time_s - *counting_since_s >= kCountingS) {
    window.counters = sensors.read_counters();
  }
  // A sensor that averages over longer than the warm-up still remembers the load before.
  if (sensors.power_smoothing_s() <= warmup_s) {
    if (const auto warning = disagreement(marks)) {
      window.warnings.push_back(*warning);
    }
  }
  return window;
}

}  // namespace cowatt
