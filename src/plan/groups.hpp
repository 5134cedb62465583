#pragma once

#include <span>
#include <vector>

#include "core/outcome.hpp"
#include "model/references.hpp"
#include "plan/goal.hpp"

namespace cowatt {

/// For each set of workloads that was tried together, its best admissible outcome; the best group
/// comes first. The objectives rank by energy ratio, STP, EDP ratio and ANTT respectively.
[[nodiscard]] std::vector<Outcome> best_groups(std::span<const Outcome> outcomes,
                                               const References& references, const Goal& goal);

}  // namespace cowatt
