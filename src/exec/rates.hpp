#pragma once

#include <span>

#include "core/statistics.hpp"
#include "device/gpu.hpp"

namespace cowatt {

/// Iterations done by `time_s`, interpolated between milestones.
[[nodiscard]] double work_at(std::span<const Milestone> milestones, double time_s);

/// Iterations per second from the first edge to the last, with an interval from the spread between
/// the blocks that the edges cut. There must be two edges at least.
[[nodiscard]] Estimate rate_between(std::span<const Milestone> milestones,
                                    std::span<const double> edges_s);

}  // namespace cowatt
