#pragma once

#include "core/plan.hpp"
#include "model/references.hpp"
#include "plan/phase_program.hpp"

namespace cowatt {

/// With more workloads than this, the plan of `least_latency` may not be the best.
constexpr std::size_t kMostWorkloadsForExactLatency = 6;

/// A plan of low latency (see `latency_of`), never worse in it than `start`. Once the order in
/// which the workloads finish is fixed, the best plan is a linear program. Every order is tried for
/// a few workloads. For more, a local search moves one workload at a time.
[[nodiscard]] Plan least_latency(const PhaseProgram& program, const References& references,
                                 const Plan& start);

}  // namespace cowatt
