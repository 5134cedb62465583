#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "core/plan.hpp"
#include "model/metrics.hpp"
#include "model/references.hpp"
#include "plan/goal.hpp"

namespace cowatt {

// docs/planning.md lists the fields. What is unknown is null.

/// The object that `plan --json` prints. Its totals are labelled as computed from trials; a caller
/// that ran the plan replaces them.
[[nodiscard]] nlohmann::ordered_json plan_json(const Plan& plan, const Plan& baseline,
                                               const References& references,
                                               std::optional<double> idle_power_w = {});

/// A phase without its `seconds`.
[[nodiscard]] nlohmann::ordered_json outcome_json(const Outcome& outcome,
                                                  const References& references,
                                                  std::optional<double> idle_power_w = {});

/// `{throughput, energy_ratio, edp_ratio, ed2p_ratio, idle_saving, other_saving}`.
[[nodiscard]] nlohmann::ordered_json comparison_json(const Comparison& comparison);

[[nodiscard]] nlohmann::ordered_json goal_json(const Goal& goal);

/// Indented, with a final newline. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_text(const nlohmann::ordered_json& json);

}  // namespace cowatt
