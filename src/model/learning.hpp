#pragma once

#include <vector>

#include "model/physics.hpp"

namespace cowatt {

/// Each profile's traits, such that the equations come closest to the group trials.
[[nodiscard]] std::vector<Traits> learn_traits(const Physics& physics, const Constants& constants);

/// The constants with which solo trials alone best predict the group trials. The search starts
/// from `start`, and keeps to it where the trials say nothing.
[[nodiscard]] Constants fit_constants(const Physics& physics, const Constants& start);

/// The logarithm of `seen / expected`, softened so that a starved member's rate cannot dominate.
[[nodiscard]] double progress_error(double seen, double expected);

}  // namespace cowatt
