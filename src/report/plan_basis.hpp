#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/outcome.hpp"
#include "model/references.hpp"

/// What `plan` and `report` must agree on, so that their strategies make the same plans.
namespace cowatt {

/// The model takes nothing from predicted rows, so it needs one reference that is not.
[[nodiscard]] bool any_observed(const References& references);

/// The workloads that are commands, which cannot run on streams or in green contexts.
[[nodiscard]] std::set<std::string> commands_in(std::span<const Trial> trials);

/// Why the model should add no groups to these outcomes, as a warning; empty if it may.
[[nodiscard]] std::string against_predicting(std::span<const Trial> trials,
                                             std::span<const Outcome> outcomes,
                                             const References& references);

/// The queue of `first-come`: those `named`, in that order, and then the others as they first
/// appear.
[[nodiscard]] std::vector<std::string> arrival_of(std::vector<std::string> named,
                                                  std::span<const Trial> trials);

}  // namespace cowatt
