#pragma once

#include <optional>
#include <span>

#include "core/outcome.hpp"
#include "device/gpu.hpp"

namespace cowatt {

/// Iterations done by `time_s`, interpolated between milestones.
[[nodiscard]] double work_at(std::span<const Milestone> milestones, double time_s);

/// Iterations per second from the first edge to the last, with an interval from the spread between
/// the blocks that the edges cut. There must be two edges at least.
[[nodiscard]] Estimate rate_between(std::span<const Milestone> milestones,
                                    std::span<const double> edges_s);

/// From the iterations that ran between the two times and have a milestone at each end, if any.
[[nodiscard]] std::optional<Latency> latency_between(std::span<const Milestone> milestones,
                                                     double from_s, double to_s);

}  // namespace cowatt
