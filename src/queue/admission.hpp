#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "queue/needs.hpp"

// Whether a job may start beside others. Nothing here touches a device or a clock.

namespace cowatt::queue {

/// A card counts as full from this load on.
inline constexpr double kFullLoad = 0.95;

/// A job that runs, or is about to.
struct Resident {
  const Entry* entry = nullptr;
  Needs needs;
  double held_bytes = 0;
  /// It has had GPU memory for long enough to show in the load.
  bool working = false;
  /// Nothing may join it.
  bool exclusive = false;
};

/// One device as it is now.
struct Room {
  double total_bytes = 0;
  double free_bytes = 0;
  /// The highest of the card's SM use, DRAM use and power, each against its most.
  double load = 0;
  double idle_w = 0;
  double limit_w = 0;
  /// `mps` or `timeslice`.
  Mechanism mechanism = Mechanism::timeslice;
  std::size_t most_jobs = 1;
  std::vector<Resident> residents;
};

struct Admission {
  /// What the job has to wait for; empty if it may start.
  std::string_view obstacle;
  /// Predicted for the group that it would join, if all have solo runs.
  std::optional<double> energy_ratio;
};

[[nodiscard]] Admission admit(const Room& room, const Resident& newcomer);

}  // namespace cowatt::queue
