#pragma once

#include "plan/menu.hpp"

namespace cowatt {

// Each has a file in this folder, and a line in the table of plan/strategy.cpp.

[[nodiscard]] Solution plan_random(const Menu& menu);
[[nodiscard]] Solution plan_first_come(const Menu& menu);
[[nodiscard]] Solution plan_bandwidth(const Menu& menu);
[[nodiscard]] Solution plan_complement(const Menu& menu);
[[nodiscard]] Solution plan_regression(const Menu& menu);
[[nodiscard]] Solution plan_matching(const Menu& menu);
[[nodiscard]] Solution plan_optimal(const Menu& menu);

}  // namespace cowatt
