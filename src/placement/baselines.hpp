#pragma once

#include <cstddef>
#include <optional>

#include "placement/plan.hpp"

namespace cowatt::placement {

// All use the fastest tier with room and skip the write-back of clean tensors. None recomputes.
// They give nothing if the tiers are too small for them.

/// Which tensor leaves: the one used longest ago, resident longest, or needed last.
enum class Victim { lru, fifo, belady };

/// Evicts when room is needed and fetches when a tensor is. With a look-ahead, it also makes room
/// for that many further kernels and fetches their tensors, as far as they fit.
[[nodiscard]] std::optional<Plan> page_on_demand(const Problem& problem, Victim victim,
                                                 std::size_t look_ahead = 0);

/// Evicts in every gap, and prefetches one kernel ahead where there is room.
[[nodiscard]] std::optional<Plan> offload_all(const Problem& problem);

}  // namespace cowatt::placement
