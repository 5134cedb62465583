#pragma once

#include <vector>

namespace cowatt {

/// What a kWh from the grid costs over time, in grams of CO2 or in money.
struct GridSeries {
  enum class Kind { carbon, price };

  /// Its ends are instants (core/timestamp.hpp).
  struct Period {
    double start_s = 0;
    double end_s = 0;
    double per_kwh = 0;
  };

  Kind kind = Kind::carbon;
  /// At least one, in order. Where one ends before the next starts, there is a gap.
  std::vector<Period> periods;
};

}  // namespace cowatt
