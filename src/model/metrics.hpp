#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/outcome.hpp"
#include "core/plan.hpp"
#include "model/references.hpp"

namespace cowatt {

/// What a fixed amount of work costs.
struct Totals {
  double time_s = 0;
  double energy_j = 0;
};

[[nodiscard]] inline Totals totals_of(const Plan& plan) { return {plan.time_s(), plan.energy_j()}; }

/// Fractions of the baseline's energy that add up to 1 - energy ratio. Either can be negative.
struct SavingSplit {
  /// Saved by ending sooner, and so paying idle power for less time.
  double idle = 0;
  double rest = 0;
};

/// One way to do some work, against doing the same work back-to-back.
struct Comparison {
  /// The baseline's time over this time. For an outcome it is STP, the sum of its members'
  /// progress.
  double throughput = 1;
  /// Below 1 is a saving, in these three.
  double energy_ratio = 1;
  double edp_ratio = 1;
  double ed2p_ratio = 1;
  /// Present where the GPU's idle power is known.
  std::optional<SavingSplit> saving;
};

[[nodiscard]] Comparison compare(const Totals& totals, const Totals& baseline,
                                 std::optional<double> idle_power_w = {});

struct OutcomeMetrics {
  Comparison comparison;
  /// Rate over reference rate, in the order of the members.
  std::vector<double> progress;
  /// The mean of 1 / progress.
  double antt = 1;
  /// The least progress over the greatest.
  double fairness = 1;
  /// Per member. Sensors see only the whole GPU, so in a group this is an estimate: power is shared
  /// out in proportion to what each member's work would cost at its reference.
  std::vector<double> joules_per_unit;
  bool joules_are_estimates = false;
};

// `references` must hold every member of `outcome`, in both of these.
[[nodiscard]] std::vector<double> progress_of(const Outcome& outcome, const References& references);
[[nodiscard]] OutcomeMetrics metrics_of(const Outcome& outcome, const References& references,
                                        std::optional<double> idle_power_w = {});

/// When each workload's last phase ends.
[[nodiscard]] std::map<std::string, double> completion_times_s(const Plan& plan);

/// How long each workload's work takes alone at its reference.
[[nodiscard]] std::map<std::string, double> reference_times_s(const Plan& plan,
                                                              const References& references);

/// The mean of completion time over reference time, waiting included.
[[nodiscard]] double latency_of(const Plan& plan, const References& references);

/// The least trustworthy origin among the phases' outcomes and the references.
[[nodiscard]] Origin trials_origin(const Plan& plan, const References& references);

}  // namespace cowatt
