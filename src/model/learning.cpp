#include "model/learning.hpp"

#include <cmath>
#include <numeric>

#include "model/least_squares.hpp"

namespace cowatt {
namespace {

/// Relative errors that the equations make even at their best.
constexpr double kRateNoise = 0.03;
constexpr double kPowerNoise = 0.015;
constexpr double kClockNoise = 0.05;
constexpr double kTurnsNoise = 0.15;

/// Standard deviations of the traits across workloads, in the order of their fields.
constexpr std::array kTraitPriors{0.3, 0.05, 0.05, 0.03, 0.8};
constexpr std::size_t kTurn = 4;

Traits traits_at(std::span<const double> parameters, std::size_t workload) {
  const auto own = parameters.subspan(workload * kTraitPriors.size());
  return {own[0], own[1], own[2], own[3], own[kTurn]};
}

std::vector<double> errors(const GroupTrial& trial, const Balance& expected) {
  const double rate_noise = partitions(trial.mechanism) ? kRateNoise : kTurnsNoise;
  std::vector<double> errors{std::log(trial.seen.power_w / expected.power_w) / kPowerNoise};
  for (std::size_t i = 0; i < trial.seats.size(); ++i) {
    errors.push_back(progress_error(trial.seen.progress[i], expected.progress[i]) / rate_noise);
  }
  if (trial.seen.clock > 0) {
    errors.push_back(std::log(trial.seen.clock / expected.clock) / kClockNoise);
  }
  return errors;
}

}  // namespace

double progress_error(double seen, double expected) {
  constexpr double kStarved = 0.005;
  return std::log((seen + kStarved) / (expected + kStarved));
}

std::vector<Traits> learn_traits(const Physics& physics, const Constants& constants) {
  const std::size_t workloads = physics.profiles().size();
  FitProblem problem;
  for (std::size_t workload = 0; workload < workloads; ++workload) {
    problem.priors.insert(problem.priors.end(), kTraitPriors.begin(), kTraitPriors.end());
  }
  for (const GroupTrial& trial : physics.group_trials()) {
    std::vector<std::size_t>& uses = problem.uses.emplace_back();
    for (const Seat& seat : trial.seats) {
      for (std::size_t trait = 0; trait < kTraitPriors.size(); ++trait) {
        if (partitions(trial.mechanism) != (trait == kTurn)) {
          uses.push_back(seat.workload * kTraitPriors.size() + trait);
        }
      }
    }
  }
  problem.errors = [&](std::size_t index, std::span<const double> parameters) {
    const GroupTrial& trial = physics.group_trials()[index];
    const auto traits_of = [&](std::size_t workload) { return traits_at(parameters, workload); };
    return errors(trial, physics.balance(trial.mechanism, trial.seats, constants, traits_of));
  };

  constexpr int kSteps = 3;
  const std::vector<double> parameters = fit(problem, kSteps);
  std::vector<Traits> traits(workloads);
  for (std::size_t workload = 0; workload < workloads; ++workload) {
    traits[workload] = traits_at(parameters, workload);
  }
  return traits;
}

Constants fit_constants(const Physics& physics, const Constants& start) {
  const auto constants_at = [&](std::span<const double> parameters) {
    Constants constants = start;
    for (std::size_t i = 0; i < kConstants.size(); ++i) {
      constants.*kConstants[i].value *= std::exp(parameters[i]);
    }
    return constants;
  };
  std::vector<std::size_t> all(kConstants.size());
  std::iota(all.begin(), all.end(), 0);
  const FitProblem problem{
      .priors = std::vector(kConstants.size(), 1.0),
      .uses = std::vector(physics.group_trials().size(), all),
      .errors = [&](std::size_t index, std::span<const double> parameters) {
        const GroupTrial& trial = physics.group_trials()[index];
        return errors(trial, physics.balance(trial.mechanism, trial.seats, constants_at(parameters),
                                             [](std::size_t) { return Traits{}; }));
      }};
  constexpr int kSteps = 60;
  return constants_at(fit(problem, kSteps));
}

}  // namespace cowatt
