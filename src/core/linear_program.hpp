#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

namespace cowatt {

/// A linear program to minimise, solved by Clp, or by Cbc once a variable is an integer. Neither
/// prints. Their tolerances are absolute, so scale a program until its numbers are near 1.
class LinearProgram {
 public:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  struct Variable {
    double cost = 0;
    double lower = 0;
    double upper = kInfinity;
    bool integer = false;
  };

  /// Bounds a sum of terms.
  struct Constraint {
    double lower = -kInfinity;
    double upper = kInfinity;
  };

  /// When the search for integer values may stop.
  struct Limits {
    std::optional<double> time_s;
    /// Between the best solution and the bound, as a fraction.
    double gap = 0;
  };

  enum class Verdict {
    /// Within `Limits::gap`.
    optimal,
    /// Time ran out, and this is the best solution found.
    feasible,
    infeasible,
    unbounded,
    /// The solver gave up, or time ran out before any solution. One may still exist.
    failed
  };

  /// Only `verdict` has a meaning unless it is `optimal` or `feasible`.
  struct Result {
    Verdict verdict = Verdict::failed;
    double objective = 0;
    /// No solution is below this.
    double bound = 0;
    std::vector<double> values;
    /// Per constraint, what raising its bounds by 1 adds to the objective. Empty with integers.
    std::vector<double> duals;
  };

  /// Both return an index, counted from 0.
  std::size_t add_variable(const Variable& variable);
  std::size_t add_constraint(const Constraint& constraint);

  /// Terms for the same constraint and variable add up.
  void add_term(std::size_t constraint, std::size_t variable, double coefficient);

  [[nodiscard]] Result minimize(const Limits& limits) const;
  [[nodiscard]] Result minimize() const { return minimize(Limits{}); }

 private:
  struct Term {
    int constraint = 0;
    double coefficient = 0;
  };

  template <typename Solver>
  void load(Solver& solver) const;
  [[nodiscard]] Result solve_continuous() const;
  [[nodiscard]] Result solve_integer(const Limits& limits) const;

  std::vector<Variable> variables_;
  std::vector<Constraint> constraints_;
  /// Per variable.
  std::vector<std::vector<Term>> terms_;
};

}  // namespace cowatt
