#pragma once

#include <optional>
#include <string>

#include "core/trace.hpp"
#include "placement/machine.hpp"
#include "placement/simulator.hpp"

namespace cowatt::placement {

/// The first rule that a simulation's log breaks, or nothing. It knows neither gaps nor plans: it
/// follows each tensor's contents from the trace alone, and confirms capacities, residency, link
/// speeds, the reported totals, and that the step ends in the state in which it began.
[[nodiscard]] std::optional<std::string> find_violation(const Trace& trace, const Machine& machine,
                                                        const Simulation& simulation);

}  // namespace cowatt::placement
