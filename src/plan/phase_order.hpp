#pragma once

#include "core/plan.hpp"
#include "model/references.hpp"

namespace cowatt {

/// `plan` with its phases in an order of low latency (see `latency_of`): the best order for up to
/// 16 phases, else a greedy one. The given order stays unless the new one is better.
[[nodiscard]] Plan order_phases(Plan plan, const References& references);

}  // namespace cowatt
