#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "placement/plan.hpp"

namespace cowatt::placement {

/// Lost time, and where a change might win it back.
struct Delay {
  double seconds = 0;
  /// The kernel that lacked room, for itself or for a prefetch.
  std::size_t tight = 0;
  /// The gap that was waited for, or `kNone`.
  std::size_t gap = kNone;
};

struct Schedule {
  Plan plan;
  /// Estimates, close to what the simulator gives.
  double step_s = 0;
  std::int64_t bytes_moved = 0;
  std::vector<Delay> delays;
  /// Gaps that could be kept, all together, with no kernel starting later.
  std::vector<std::size_t> spare;
};

struct ScheduleOptions {
  /// Otherwise tensors are fetched when their kernel is due.
  bool prefetch = true;
  bool find_spare = false;
};

/// Gives times to the choices of a `Selection`. Each link out stays busy, in order of rank. Tensors
/// come back in order of need, each as early as it can without delaying a kernel before its own.
/// An eviction that proves needless is undone. Nothing if a kernel finds no room.
[[nodiscard]] std::optional<Schedule> schedule(const Problem& problem, Plan choices,
                                               const ScheduleOptions& options = {});

}  // namespace cowatt::placement
