#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cowatt {

enum class Objective { energy, throughput, edp, latency };

[[nodiscard]] std::string_view to_string(Objective objective);
[[nodiscard]] Objective parse_objective(std::string_view text);

/// A number for all workloads, with exceptions by name.
struct PerWorkload {
  std::optional<double> all;
  std::map<std::string, double> named;

  [[nodiscard]] std::optional<double> of(const std::string& workload) const {
    const auto found = named.find(workload);
    return found == named.end() ? all : found->second;
  }
};

/// What a plan must do, and what makes one better than another.
struct Goal {
  Objective objective = Objective::energy;
  /// Work, in seconds at the reference rate; 1 where none is given.
  PerWorkload work_s;
  /// Bounds reference rate / rate in every phase.
  PerWorkload max_slowdown;
  /// Bounds back-to-back time / the plan's time from below.
  std::optional<double> min_throughput;
  /// Bounds the 99th percentile of an iteration's time in every phase.
  PerWorkload max_p99_s;
};

/// Throws an input error, which names the option, if `goal` holds a senseless number.
void validate(const Goal& goal);

/// The same, and also if `goal` names a workload outside `workloads`.
void validate(const Goal& goal, std::span<const std::string> workloads);

}  // namespace cowatt
