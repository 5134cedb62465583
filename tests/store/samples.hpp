#pragma once

#include <string>

#include "core/trial.hpp"

namespace cowatt::test {

inline Trial solo_trial(const std::string& id, double rate_per_s = 10) {
  return {.id = id,
          .configuration = {.gpu = "G", .members = {{.workload = "triad"}}},
          .results = {{.rate_per_s = rate_per_s}},
          .power_w = 300};
}

/// Every field differs from its default and from its neighbours.
inline Trial full_trial() {
  return {
      .id = "full'); DROP TABLE trials; --",
      .configuration = {"NVIDIA H200",
                        Mechanism::green,
                        {{"=nbody", 84, true, 1, 60, "persist"}, {"triad", 48, false, 2, 40, "x"}},
                        8,
                        1410,
                        2619,
                        500},
      .results = {{1.0 / 3, 0.01, 2.5, 3.5, "n=1,m=2", "0012e4", 1e15, 123.456, 5e-324},
                  {0, 0.02, 0.001, 0.002, "n=3", "007", 7, 8, 9}},
      .power_w = 0.1 + 0.2,
      .power_ci_w = 1.234,
      .warmup_s = 0.3,
      .window_s = 1.5,
      .energy_source = EnergySource::integrated_power,
      .observations = {1400.5, 2600, -3.5, 71, {"power_cap", "thermal"}},
      .counters = {91, 92, 93, 94, 95, 96},
      .environment = {"GPU-1", 132, "580.10", 650.5, "0.1.0"},
      .origin = Origin::simulated,
      .status = Status::disturbed,
      .stage = "confirm",
      .study = "5eed",
      .started_at = "2025-01-02T03:04:05Z",
      .note = "said \"no\";\r\nthen é"};
}

inline Trial void_trial() {
  Trial trial = solo_trial("void", 0);
  trial.power_w = 0;
  trial.status = Status::stuck;
  return trial;
}

}  // namespace cowatt::test
