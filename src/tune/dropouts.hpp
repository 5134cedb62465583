#pragma once

#include <span>
#include <vector>

#include "tune/curves.hpp"

namespace cowatt::tune {

/// For each reading, whether its power is too low to be true beside its neighbours'. `positions`
/// are those of `readings`.
[[nodiscard]] std::vector<bool> find_dropouts(std::span<const Reading> readings,
                                              std::span<const Position> positions);

}  // namespace cowatt::tune
