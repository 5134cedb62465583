#pragma once

#include "plan/phase_program.hpp"

namespace cowatt {

/// The plan with the least product of energy and time. That product has its minimum at a vertex of
/// the time-energy Pareto front, and every vertex that could hold it is visited.
[[nodiscard]] PhaseProgram::Optimum least_edp(const PhaseProgram& program);

}  // namespace cowatt
