#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/plan.hpp"
#include "model/metrics.hpp"
#include "plan/planner.hpp"

namespace cowatt {

/// What a second and a joule each add to an objective.
struct Weights {
  double per_second = 0;
  double per_joule = 0;
};

/// The linear program behind every objective: how long to hold each candidate outcome so that all
/// the work is done exactly, within a time limit if there is one.
class PhaseProgram {
 public:
  struct Optimum {
    /// Per candidate.
    std::vector<double> seconds;
    Totals totals;
    /// The dual values: the cost of one more unit of each workload, in the order of their
    /// names, and what one more second under the time limit would save.
    std::vector<double> per_unit_of_work;
    double per_second_of_limit = 0;
  };

  /// `candidates` must include the references and outlive this object. `work` is in units.
  PhaseProgram(std::vector<const Outcome*> candidates, std::map<std::string, double> work);

  /// Some plan must be this fast.
  void limit_time(double seconds) { time_limit_s_ = seconds; }

  [[nodiscard]] std::span<const Outcome* const> candidates() const { return candidates_; }

  /// What a second of each candidate costs under `weights`.
  [[nodiscard]] std::vector<double> costs(const Weights& weights) const;

  /// `costs` are positive, per second of each candidate.
  [[nodiscard]] Optimum minimize(std::span<const double> costs) const;

  /// The same, and among equally good plans the one lowest in `tie_break`.
  [[nodiscard]] Optimum minimize(std::span<const double> costs,
                                 std::span<const double> tie_break) const;

  /// `optimum` must have minimised `costs(weights)`.
  [[nodiscard]] Prices prices(const Optimum& optimum, const Weights& weights) const;

  /// The phases of `optimum` in the order of the candidates, less those of negligible length.
  [[nodiscard]] Plan plan(const Optimum& optimum) const;

 private:
  /// The fraction of one workload's work that a candidate does in a second.
  struct Share {
    std::size_t workload = 0;
    double per_s = 0;
  };

  struct Column {
    std::vector<Share> shares;
    /// The time after which one of its members has no work left.
    double longest_s = 0;
  };

  [[nodiscard]] std::optional<Optimum> solve(std::span<const double> costs,
                                             std::span<const std::size_t> usable,
                                             bool use_all_time) const;

  std::vector<const Outcome*> candidates_;
  std::vector<Column> columns_;
  std::map<std::string, double> work_;
  /// The values of `work_`, by position.
  std::vector<double> units_;
  std::optional<double> time_limit_s_;
};

}  // namespace cowatt
