#pragma once

#include <string>
#include <vector>

#include "core/outcome.hpp"

namespace cowatt::test {

struct Part {
  std::string workload;
  double rate_per_s = 0;
  int sms = 0;
};

/// Solo for one part, green contexts for more.
inline Outcome outcome_of(const std::vector<Part>& parts, double power_w) {
  Outcome outcome{
      .configuration = {.gpu = "Test GPU",
                        .mechanism = parts.size() == 1 ? Mechanism::solo : Mechanism::green},
      .power_w = {.mean = power_w}};
  for (const Part& part : parts) {
    outcome.configuration.members.push_back({.workload = part.workload, .sms = part.sms});
    outcome.rates_per_s.push_back({.mean = part.rate_per_s});
  }
  return outcome;
}

/// Two workloads whose best plan shares for 1.25 s and then runs nbody alone for 0.25 s: 850 J,
/// against 2 s and 1000 J back-to-back.
inline std::vector<Outcome> triad_and_nbody() {
  return {outcome_of({{"nbody", 10, 132}}, 600), outcome_of({{"triad", 1000, 132}}, 400),
          outcome_of({{"nbody", 6, 84}, {"triad", 800, 48}}, 560)};
}

}  // namespace cowatt::test
