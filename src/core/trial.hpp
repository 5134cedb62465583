#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/configuration.hpp"

namespace cowatt {

/// Where a number comes from, from the most to the least trustworthy.
enum class Origin { measured, predicted, simulated };

/// How a window's energy was obtained.
enum class EnergySource { unknown, counter, integrated_power };

/// Only a valid trial informs a plan. The others are kept as a record.
enum class Status { valid, wrong_output, stuck, failed, disturbed, superseded };

[[nodiscard]] std::string_view to_string(Origin origin);
[[nodiscard]] std::string_view to_string(EnergySource source);
[[nodiscard]] std::string_view to_string(Status status);
[[nodiscard]] Origin parse_origin(std::string_view text);
[[nodiscard]] EnergySource parse_energy_source(std::string_view text);
[[nodiscard]] Status parse_status(std::string_view text);

/// Hardware utilisation of the whole GPU over a window, in percent.
struct Counters {
  std::optional<double> sm_pct;
  std::optional<double> occupancy_pct;
  std::optional<double> dram_pct;
  std::optional<double> tensor_pct;
  std::optional<double> fp32_pct;
  std::optional<double> fp64_pct;

  bool operator==(const Counters&) const = default;
};

/// What the sensors saw, at an instant or as means over a window. An absent sensor is empty.
struct Observations {
  std::optional<double> core_mhz;
  std::optional<double> mem_mhz;
  std::optional<double> temperature_c;
  std::optional<double> memory_power_w;
  /// The reasons that held clocks down, such as "power_cap", sorted.
  std::vector<std::string> throttle;

  bool operator==(const Observations&) const = default;
};

/// The machine that a trial ran on. Imported trials may leave any of it empty.
struct Environment {
  std::string gpu_uuid;
  int gpu_sms = 0;
  std::string driver;
  /// The limit in force, whoever set it.
  std::optional<double> enforced_power_limit_w;
  std::string cowatt_version;

  bool operator==(const Environment&) const = default;
};

/// What one member did in a trial. A unit of work is one iteration of its workload.
struct MemberResult {
  double rate_per_s = 0;
  /// Half the width of the rate's 95% interval.
  std::optional<double> rate_ci_per_s;
  /// The median and the 99th percentile of the time from one iteration's end to the next one's.
  std::optional<double> p50_s;
  std::optional<double> p99_s;
  /// Every size, defaults included: "m=8192,n=8192,k=8192".
  std::string parameters;
  std::string source_hash;
  /// Declared by the workload: per unit of work, and its footprint in GPU memory.
  std::optional<double> flops;
  std::optional<double> dram_bytes;
  std::optional<double> memory_bytes;

  bool operator==(const MemberResult&) const = default;
};

/// One steady-state window in one configuration.
struct Trial {
  /// Random for cowatt's own trials, so that stores can be merged; any text in a user's table.
  std::string id;
  Configuration configuration;
  /// In the order of `configuration.members`. A trial that is not valid may have rates of 0.
  std::vector<MemberResult> results;
  /// The whole GPU's mean power. 0 only in a trial that is not valid, and then it means unknown.
  double power_w = 0;
  /// Half the width of the power's 95% interval.
  std::optional<double> power_ci_w;
  /// The warm-up that was asked for, and the length of the measurement after it.
  std::optional<double> warmup_s;
  std::optional<double> window_s;
  EnergySource energy_source = EnergySource::unknown;
  Observations observations;
  Counters counters;
  Environment environment;
  Origin origin = Origin::measured;
  Status status = Status::valid;
  /// The step of a study that asked for it, such as "profile" or "confirm".
  std::string stage;
  /// Identifies the workloads and goal of that study, whose budget it counts against.
  std::string study;
  /// ISO 8601, UTC.
  std::string started_at;
  /// Warnings, or why the trial is void.
  std::string note;

  bool operator==(const Trial&) const = default;
};

}  // namespace cowatt
