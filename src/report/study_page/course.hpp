#pragma once

#include <string>
#include <vector>

#include "core/plan.hpp"
#include "model/metrics.hpp"
#include "plan/goal.hpp"

namespace cowatt::study_page {

/// Against the same work back-to-back.
struct Ratios {
  Estimate energy{1};
  Estimate throughput{1};
};

/// The intervals follow from those of the rates and powers, the references' included, taken as
/// independent. There are none unless all of those are known.
[[nodiscard]] Ratios ratios_of(const Outcome& outcome, const References& references);

struct PowerReading {
  double at_s = 0;
  double power_w = 0;
};

/// One way through the work, as run or only as planned.
struct Course {
  std::string name;
  /// If it was run, the phases last as long as in the run that `power` is from.
  Plan plan;
  Totals totals;
  Ratios ratios;
  /// As `latency_of` gives it, over all the runs.
  double latency = 1;
  std::size_t runs = 0;
  std::vector<PowerReading> power;
};

/// What `objective` minimises.
[[nodiscard]] double cost_of(const Course& course, Objective objective);

/// Whether `course` misses `Goal::min_throughput`; one that was run, by more than its interval.
[[nodiscard]] bool is_too_slow(const Course& course, const Goal& goal);

/// A solution that was not run. Its intervals are the weighted means of its phases' relative ones,
/// which holds to first order however the phases' errors are related.
[[nodiscard]] Course planned(std::string name, Plan plan, const Plan& baseline,
                             const References& references);

}  // namespace cowatt::study_page
