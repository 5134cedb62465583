#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "placement/grid.hpp"

namespace cowatt::placement {

/// What memory and links are worth, in seconds of step time. Any prices give a lower bound: each
/// tensor does what is cheapest for it alone, and the capacities are paid for.
struct Prices {
  /// The kernels at which memory has a price; see `Grid`.
  std::vector<std::size_t> marks;
  /// Per byte at each instant: of the GPU's memory, then of each tier's.
  std::vector<std::vector<double>> memory;
  /// Per second in each interval: of each tier's link out, then its link in. In an even interval
  /// they add up to 1 at most, since waiting buys time on all links.
  std::vector<std::vector<double>> links;
};

/// Prices under which the bottlenecks are all that counts.
[[nodiscard]] Prices prices_of(const Problem& problem, std::span<const Bottleneck> bottlenecks);

/// Whether they have the right shape for `problem`, and no impossible value.
[[nodiscard]] bool apply_to(const Prices& prices, const Problem& problem);

/// The value of `amounts`, which are shaped like the prices.
[[nodiscard]] double worth(const Prices& amounts, const Prices& prices);

struct Pricing {
  /// The best found, and their bound on the step time.
  Prices prices;
  double bound_s = 0;
  /// A few ways to round the best mix of responses. Per gap: a way for `Selection::choose`, or
  /// `kNone` to keep it.
  std::vector<std::vector<std::size_t>> roundings;
};

/// Raises the bound of `start` by up to `rounds` of column generation: a small linear program mixes
/// the responses so far, and its duals are the next prices. `target_s` is the step time of some
/// plan.
[[nodiscard]] Pricing raise_prices(const Problem& problem, const Prices& start, double target_s,
                                   std::size_t rounds);

}  // namespace cowatt::placement
