#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/outcome.hpp"

namespace cowatt {

/// One configuration, held for a time.
struct Phase {
  Outcome outcome;
  double seconds = 0;
};

/// Phases that, run in order, finish a fixed amount of work.
struct Plan {
  std::vector<Phase> phases;
  /// Units of work per workload.
  std::map<std::string, double> work;

  [[nodiscard]] double time_s() const {
    double sum = 0;
    for (const Phase& phase : phases) {
      sum += phase.seconds;
    }
    return sum;
  }

  [[nodiscard]] double energy_j() const {
    double sum = 0;
    for (const Phase& phase : phases) {
      sum += phase.seconds * phase.outcome.power_w.mean;
    }
    return sum;
  }
};

}  // namespace cowatt
