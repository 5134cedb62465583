#include "core/linear_program.hpp"

#include <CbcModel.hpp>
#include <CbcStrategy.hpp>
#include <ClpSimplex.hpp>
#include <ClpSolve.hpp>
#include <CoinError.hpp>
#include <OsiClpSolverInterface.hpp>
#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace cowatt {
namespace {

constexpr double kTolerance = 1e-9;

/// COIN-OR spells infinity as the largest double.
double finite(double bound) { return std::clamp(bound, -COIN_DBL_MAX, COIN_DBL_MAX); }

void require(bool condition, const char* what) {
  if (!condition) {
    throw std::invalid_argument(what);
  }
}

}  // namespace

std::size_t LinearProgram::add_variable(const Variable& variable) {
  require(std::isfinite(variable.cost), "a variable's cost must be finite");
  require(variable.lower <= variable.upper, "a variable's bounds must be in order");
  variables_.push_back(variable);
  terms_.emplace_back();
  return variables_.size() - 1;
}

std::size_t LinearProgram::add_constraint(const Constraint& constraint) {
  require(constraint.lower <= constraint.upper, "a constraint's bounds must be in order");
  constraints_.push_back(constraint);
  return constraints_.size() - 1;
}

void LinearProgram::add_term(std::size_t constraint, std::size_t variable, double coefficient) {
  require(constraint < constraints_.size() && variable < variables_.size(),
          "a term needs a known constraint and variable");
  require(std::isfinite(coefficient), "a coefficient must be finite");
  std::vector<Term>& terms = terms_[variable];
  const auto found = std::ranges::find(terms, static_cast<int>(constraint), &Term::constraint);
  if (found == terms.end()) {
    terms.push_back({static_cast<int>(constraint), coefficient});
  } else {
    found->coefficient += coefficient;
  }
}

LinearProgram::Result LinearProgram::minimize(const Limits& limits) const {
  try {
    return std::ranges::any_of(variables_, &Variable::integer) ? solve_integer(limits)
                                                               : solve_continuous();
  } catch (const CoinError&) {
    return {.verdict = Verdict::failed};
  }
}

template <typename Solver>
void LinearProgram::load(Solver& solver) const {
  std::vector<CoinBigIndex> starts{0};
  std::vector<int> rows;
  std::vector<double> coefficients;
  std::vector<double> costs;
  std::vector<double> lower;
  std::vector<double> upper;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    for (const Term& term : terms_[i]) {
      rows.push_back(term.constraint);
      coefficients.push_back(term.coefficient);
    }
    starts.push_back(static_cast<CoinBigIndex>(rows.size()));
    costs.push_back(variables_[i].cost);
    lower.push_back(finite(variables_[i].lower));
    upper.push_back(finite(variables_[i].upper));
  }
  std::vector<double> row_lower;
  std::vector<double> row_upper;
  for (const Constraint& constraint : constraints_) {
    row_lower.push_back(finite(constraint.lower));
    row_upper.push_back(finite(constraint.upper));
  }
  solver.messageHandler()->setLogLevel(0);
  solver.loadProblem(static_cast<int>(variables_.size()), static_cast<int>(constraints_.size()),
                     starts.data(), rows.data(), coefficients.data(), lower.data(), upper.data(),
                     costs.data(), row_lower.data(), row_upper.data());
}

LinearProgram::Result LinearProgram::solve_continuous() const {
  ClpSimplex simplex;
  load(simplex);
  // Clp would apply its tolerances to its own rescaling, and so miss them on the caller's numbers.
  simplex.scaling(0);
  simplex.setPrimalTolerance(kTolerance);
  simplex.setDualTolerance(kTolerance);
  simplex.dual();
  if (!simplex.isProvenOptimal()) {
    // The dual method can mistake a badly conditioned program for an infeasible one.
    simplex.primal();
  }
  if (simplex.isProvenPrimalInfeasible()) {
    return {.verdict = Verdict::infeasible};
  }
  if (!simplex.isProvenOptimal()) {
    return {.verdict = simplex.isProvenDualInfeasible() ? Verdict::unbounded : Verdict::failed};
  }
  const double* values = simplex.getColSolution();
  const double* duals = simplex.getRowPrice();
  return {.verdict = Verdict::optimal,
          .objective = simplex.objectiveValue(),
          .bound = simplex.objectiveValue(),
          .values = {values, values + variables_.size()},
          .duals = {duals, duals + constraints_.size()}};
}

LinearProgram::Result LinearProgram::solve_integer(const Limits& limits) const {
  OsiClpSolverInterface relaxation;
  load(relaxation);
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (variables_[i].integer) {
      relaxation.setInteger(static_cast<int>(i));
    }
  }
  ClpSolve options;
  options.setSpecialOption(2, 1);  // Leaves Ctrl-C to the program.
  relaxation.setSolveOptions(options);

  CbcModel search(relaxation);
  search.setLogLevel(0);
  CbcStrategyDefault strategy;
  search.setStrategy(strategy);
  search.setAllowableFractionGap(limits.gap);
  if (limits.time_s) {
    search.setUseElapsedTime(true);
    search.setMaximumSeconds(*limits.time_s);
  }
  search.initialSolve();
  if (search.isInitialSolveProvenDualInfeasible()) {
    return {.verdict = Verdict::unbounded};
  }
  search.branchAndBound();

  const double* values = search.bestSolution();
  if (values == nullptr) {
    const bool proven = search.isProvenInfeasible() && !search.isSecondsLimitReached();
    return {.verdict = proven ? Verdict::infeasible : Verdict::failed};
  }
  Result result{.verdict = search.isProvenOptimal() ? Verdict::optimal : Verdict::feasible,
                .objective = search.getObjValue(),
                .bound = search.getBestPossibleObjValue(),
                .values = {values, values + variables_.size()}};
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (variables_[i].integer) {
      result.values[i] = std::round(result.values[i]);
    }
  }
  return result;
}

}  // namespace cowatt
