#pragma once

#include <span>

#include "core/trial.hpp"

namespace cowatt {

/// Works out from SM counts who held the remainder, for a table that does not say.
void infer_remainders(std::span<Trial> trials);

}  // namespace cowatt
