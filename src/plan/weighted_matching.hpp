#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace cowatt {

/// Disjoint pairs among `count` vertices whose weights have the greatest sum, to 10^-12 of the
/// largest weight a pair. `weight` is called once for each pair, the lower vertex first, and a pair
/// with no positive weight is never chosen. Takes time in the cube of `count`.
[[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> maximum_weight_matching(
    std::size_t count, const std::function<double(std::size_t, std::size_t)>& weight);

}  // namespace cowatt
