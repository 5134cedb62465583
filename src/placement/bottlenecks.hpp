#pragma once

#include <cstddef>
#include <vector>

#include "placement/plan.hpp"

namespace cowatt::placement {

/// A stretch of the step that cannot be shorter than the copies which must fall inside it.
struct Bottleneck {
  /// From the end of one kernel (`kNone`: the start of the step) to the start of a later one.
  std::size_t after = kNone;
  std::size_t before = 0;
  /// Out: `before` needs room. In: what had to be away during `after` is needed again.
  Direction direction = Direction::out;
  /// This many of the fastest tiers were taken as full, and their links as instant.
  std::size_t full_tiers = 0;
  /// What it adds to the kernels' own time.
  double stall_s = 0;
};

/// Bottlenecks that do not overlap, in order, with the greatest total stall. No plan stalls less.
[[nodiscard]] std::vector<Bottleneck> find_bottlenecks(const Problem& problem);

}  // namespace cowatt::placement
