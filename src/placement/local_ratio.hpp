#pragma once

#include <cstddef>
#include <vector>

#include "placement/problem.hpp"

namespace cowatt::placement {

/// The link time of evicting a tensor for one gap to the largest tier, latency aside: out and in,
/// or only in if it is read-only.
[[nodiscard]] double transfer_cost_s(const Problem& problem, const Gap& gap);

/// Gaps whose eviction gives every kernel room, at no more than 4 times the least possible
/// `transfer_cost_s`. This is loss minimisation by local ratio: Bar-Noy, Bar-Yehuda, Freund, Naor
/// and Schieber, "A unified approach to approximating resource allocation and scheduling".
[[nodiscard]] std::vector<std::size_t> choose_by_local_ratio(const Problem& problem);

}  // namespace cowatt::placement
