#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "placement/prices.hpp"

namespace cowatt::placement {

/// The gaps from `begin` up to `end`, which have the same contents. They choose together, since
/// one's copy makes a later move clean.
struct Chain {
  std::size_t begin = 0;
  std::size_t end = 0;
};

[[nodiscard]] std::vector<Chain> chains_of(const Problem& problem);

/// What some tensors do when each minds only the prices.
struct Response {
  /// Per gap of each chain in turn: a way for `Selection::choose`, or `kNone` to keep it.
  std::vector<std::size_t> choices;
  double rerun_s = 0;
  /// Shaped like the prices. Bytes in the GPU's memory are negative, being away. Seconds on a link
  /// are less the time that reruns add to the interval.
  Prices usage;

  /// In seconds; never above 0 at the prices that it answers, which is the cost of keeping all.
  [[nodiscard]] double cost(const Prices& prices) const;
};

/// Solves the Lagrangian subproblems exactly, with a response for each group. They treat a copy as
/// a fluid, so that memory is free byte by byte as it goes out and taken byte by byte as it comes
/// in, and let a tensor be recomputed wherever its reads are.
[[nodiscard]] std::vector<Response> best_responses(const Problem& problem, const Grid& grid,
                                                   const Prices& prices,
                                                   std::span<const std::vector<Chain>> groups);

}  // namespace cowatt::placement
