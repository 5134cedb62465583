#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/outcome.hpp"
#include "core/plan.hpp"
#include "model/references.hpp"
#include "plan/goal.hpp"

namespace cowatt {

/// What work, time and energy are worth at the optimum: the linear program's dual values.
/// Those for `edp` describe small changes to the plan only. Those for `latency` are the prices of
/// the `throughput` plan.
struct Prices {
  std::map<std::string, double> per_unit_of_work;
  double per_second = 0;
  double per_joule = 0;

  /// The worth of the work that `outcome` does in a second, over the cost of that second. It is 1
  /// for the plan's phases; only an outcome above 1 can improve the plan. It knows nothing of
  /// slowdown limits (see `admissible`), and is 0 for an outcome with an unknown member.
  [[nodiscard]] double merit(const Outcome& outcome) const;
};

struct Solution {
  Plan plan;
  /// The same work back-to-back, each workload at its reference.
  Plan baseline;
  Prices prices;
  /// What a user should know about how the plan was found, each in the form of a warning.
  std::vector<std::string> notes;
};

/// No plan is as fast as `Goal::min_throughput` asks.
class Unreachable : public Error {
 public:
  Unreachable(double wanted, double best);

  /// The highest throughput that a plan reaches.
  [[nodiscard]] double best() const noexcept { return best_; }

 private:
  double best_;
};

/// Whether a plan may use `outcome`: all its members have a reference, and none is slowed by more
/// than `goal` allows or exceeds its p99. Where no p99 was recorded, 1 / rate stands in for it.
[[nodiscard]] bool admissible(const Outcome& outcome, const References& references,
                              const Goal& goal);

/// The workloads with a limit on p99 that some phase of `plan` meets only by that stand-in, which
/// is the mean time of an iteration and so too low.
[[nodiscard]] std::vector<std::string> unconfirmed_p99(const Plan& plan, const Goal& goal);

/// Throws an input error if there is no workload, if `goal` names an unknown one or holds a
/// senseless number, or if a workload exceeds its p99 even at its reference.
void require_plannable(const References& references, const Goal& goal);

/// Whether `time_s` meets `Goal::min_throughput`, where back-to-back takes `baseline_s`.
[[nodiscard]] bool fast_enough(double time_s, double baseline_s, const Goal& goal);

/// The work of `goal`, one workload after another, each at its reference, the shortest first.
[[nodiscard]] Plan back_to_back(const References& references, const Goal& goal);

/// The best plan for the workloads of `references`, made of `outcomes` and the references
/// themselves. Outcomes with a member outside `references` are passed over. Throws `Unreachable`,
/// or as `require_plannable` does.
[[nodiscard]] Solution best_plan(std::span<const Outcome> outcomes, const References& references,
                                 const Goal& goal);

}  // namespace cowatt
