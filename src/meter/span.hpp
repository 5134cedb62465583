#pragma once

#include <functional>

#include "meter/energy_meter.hpp"

namespace cowatt {

struct Cost {
  double time_s = 0;
  double energy_j = 0;
};

/// The first mark that is sure to hold all the energy spent up to now.
[[nodiscard]] Mark settled_mark(EnergyMeter& meter);

/// The cost of `work`, which starts and ends with the GPU idle, and calls `meter.poll()` while it
/// waits. The marks around it take in some idle time, whose energy is subtracted at the idle power
/// read just afterwards. Throws an input error if the work is too short for that to be accurate.
[[nodiscard]] Cost measure_span(EnergyMeter& meter, const std::function<void()>& work);

}  // namespace cowatt
