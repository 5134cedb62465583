#include "meter/span.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "meter/window.hpp"

namespace cowatt {

Mark settled_mark(EnergyMeter& meter) {
  constexpr double kCounterLagS = 0.1;
  const double settled_s = meter.clock().now_s() + meter.lag_s() + kCounterLagS;
  Mark mark = meter.next_mark();
  while (mark.time_s < settled_s) {
    mark = meter.next_mark();
  }
  return mark;
}

Cost measure_span(EnergyMeter& meter, const std::function<void()>& work) {
  const Mark before = settled_mark(meter);
  const double began_s = meter.clock().now_s();
  work();
  const double time_s = meter.clock().now_s() - began_s;
  const Mark after = settled_mark(meter);
  const double idle_w = mean_power_w(after, meter.next_mark());

  const double marked_s = after.time_s - before.time_s;
  const double energy_j = mean_power_w(before, after) * marked_s - idle_w * (marked_s - time_s);
  if (time_s < kShortestWindowS || energy_j <= 0) {
    throw Error(Fault::input, fmt::format("a run of {:.3f} s is too short to measure", time_s),
                fmt::format("give it at least {:g} s of work", kShortestWindowS));
  }
  return {time_s, energy_j};
}

}  // namespace cowatt
