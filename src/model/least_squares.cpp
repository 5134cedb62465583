#include "model/least_squares.hpp"

#include <Eigen/SparseCholesky>
#include <cmath>

namespace cowatt {
namespace {

constexpr double kNudge = 1e-3;

double cost(const FitProblem& problem, std::span<const double> parameters) {
  double sum = 0;
  for (std::size_t p = 0; p < parameters.size(); ++p) {
    sum += std::pow(parameters[p] / problem.priors[p], 2) / 2;
  }
  for (std::size_t observation = 0; observation < problem.uses.size(); ++observation) {
    for (const double error : problem.errors(observation, parameters)) {
      sum += std::hypot(1.0, error) - 1;
    }
  }
  return sum;
}

Eigen::VectorXd newton_step(const FitProblem& problem, std::vector<double> parameters) {
  const auto count = static_cast<int>(parameters.size());
  std::vector<Eigen::Triplet<double>> entries;
  std::vector<double> targets;
  const auto next_row = [&] { return static_cast<int>(targets.size()); };
  for (int p = 0; p < count; ++p) {
    entries.emplace_back(next_row(), p, 1 / problem.priors[p]);
    targets.push_back(-parameters[p] / problem.priors[p]);
  }
  for (std::size_t observation = 0; observation < problem.uses.size(); ++observation) {
    const std::vector<double> errors = problem.errors(observation, parameters);
    const auto weight = [&](std::size_t i) { return 1 / std::sqrt(std::hypot(1.0, errors[i])); };
    for (const std::size_t p : problem.uses[observation]) {
      parameters[p] += kNudge;
      const std::vector<double> nudged = problem.errors(observation, parameters);
      parameters[p] -= kNudge;
      for (std::size_t i = 0; i < errors.size(); ++i) {
        entries.emplace_back(next_row() + static_cast<int>(i), static_cast<int>(p),
                             weight(i) * (nudged[i] - errors[i]) / kNudge);
      }
    }
    for (std::size_t i = 0; i < errors.size(); ++i) {
      targets.push_back(-weight(i) * errors[i]);
    }
  }
  Eigen::SparseMatrix<double> slopes(next_row(), count);
  slopes.setFromTriplets(entries.begin(), entries.end());
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> normal(slopes.transpose() * slopes);
  return normal.solve(slopes.transpose() *
                      Eigen::Map<const Eigen::VectorXd>(targets.data(), next_row()));
}

}  // namespace

std::vector<double> fit(const FitProblem& problem, int steps) {
  constexpr int kHalvings = 6;
  constexpr double kSettled = 1e-3;
  std::vector<double> best(problem.priors.size());
  if (problem.uses.empty()) {
    return best;
  }
  double best_cost = cost(problem, best);
  for (double before = 2 * best_cost; steps-- > 0 && best_cost < before * (1 - kSettled);) {
    before = best_cost;
    Eigen::VectorXd step = newton_step(problem, best);
    for (int halving = 0; halving < kHalvings && best_cost == before; ++halving, step /= 2) {
      std::vector<double> tried = best;
      Eigen::Map<Eigen::VectorXd>(tried.data(), step.size()) += step;
      if (const double tried_cost = cost(problem, tried); tried_cost < best_cost) {
        best = std::move(tried);
        best_cost = tried_cost;
      }
    }
  }
  return best;
}

}  // namespace cowatt
