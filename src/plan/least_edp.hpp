#pragma once

#include <functional>

#include "plan/phase_program.hpp"

namespace cowatt {

/// The plan with the least product of energy and time. That product has its minimum at a vertex of
/// the time-energy Pareto front, and every vertex that could hold it is visited.
[[nodiscard]] PhaseProgram::Optimum least_edp(const PhaseProgram& program);

/// The same search among any plans. `cheapest` gives the totals of the one that costs least under
/// its weights, and one of those that it is asked for has the least product.
void visit_for_least_edp(const std::function<Totals(const Weights&)>& cheapest);

}  // namespace cowatt
