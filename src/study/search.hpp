#pragma once

#include <string_view>

#include "study/lab.hpp"

namespace cowatt {

// Both search in rounds. Each round plans with the trials so far and with hopeful predictions for
// the untried configurations, and measures those that the plan would use.

/// Tries pairs at splits between and beyond those of the survey.
void refine_pairs(Lab& lab);

/// Tries groups of three and four, each made by adding a workload to one of the best smaller
/// groups.
void grow_groups(Lab& lab);

/// The most trials that `stage`, one of those two, may still make.
[[nodiscard]] std::size_t search_budget(const Lab& lab, std::string_view stage);

}  // namespace cowatt
