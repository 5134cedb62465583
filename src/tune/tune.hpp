#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tune/choices.hpp"
#include "tune/replay.hpp"
#include "tune/subject.hpp"

namespace cowatt::tune {

struct Request {
  Goal goal;
  /// The most settings to read; none for all.
  std::optional<std::size_t> budget;
  /// Recorded sweeps, of which other workloads' guide the search.
  std::vector<Sweep> sweeps;
};

struct Result {
  Configuration configuration;
  Origin origin = Origin::measured;
  bool replayed = false;
  Goal goal;
  /// It has a `best`.
  Tuning tuning;
  Recipe recipe;
};

// Both throw an input error if no setting that was read keeps the goal's limits.

/// Lets the request's sweep of `workloads` stand in for the GPU. For `gpu` see `find_sweep`.
[[nodiscard]] Result replay(const Request& request, const std::vector<std::string>& workloads,
                            const std::string& gpu);

/// Measures `subject` at `settings`, and hands every trial to `record` as it ends. It leaves the
/// last setting held, and the recipe empty.
[[nodiscard]] Result measure(const Request& request, Subject& subject, ClockControl& control,
                             std::span<const Setting> settings,
                             const std::function<void(const Trial&)>& record);

}  // namespace cowatt::tune
