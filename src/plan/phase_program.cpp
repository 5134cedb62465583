#include "plan/phase_program.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "core/linear_program.hpp"

namespace cowatt {
namespace {

/// Costs that differ by less than this fraction are a tie.
constexpr double kTie = 1e-8;
/// A phase that does less than this fraction of each member's work is not worth starting.
constexpr double kNegligible = 1e-6;

}  // namespace

PhaseProgram::PhaseProgram(std::vector<const Outcome*> candidates,
                           std::map<std::string, double> work)
    : candidates_(std::move(candidates)), work_(std::move(work)) {
  std::map<std::string, std::size_t> positions;
  for (const auto& [workload, units] : work_) {
    positions[workload] = units_.size();
    units_.push_back(units);
  }
  for (const Outcome* outcome : candidates_) {
    std::map<std::size_t, double> shares;  // A workload can run beside itself.
    for (std::size_t i = 0; i < outcome->rates_per_s.size(); ++i) {
      const std::size_t workload = positions.at(outcome->configuration.members[i].workload);
      shares[workload] += outcome->rates_per_s[i].mean / units_[workload];
    }
    Column& column = columns_.emplace_back();
    for (const auto& [workload, per_s] : shares) {
      column.shares.push_back({workload, per_s});
    }
    column.longest_s = 1 / std::ranges::max(column.shares, {}, &Share::per_s).per_s;
  }
}

std::vector<double> PhaseProgram::costs(const Weights& weights) const {
  std::vector<double> costs;
  costs.reserve(candidates_.size());
  for (const Outcome* outcome : candidates_) {
    costs.push_back(weights.per_second + weights.per_joule * outcome->power_w.mean);
  }
  return costs;
}

// The solver sees fractions only, whatever the rates and the amounts of work: a variable is a
// fraction of its column's longest time, and a row is a fraction of one workload's work.
std::optional<PhaseProgram::Optimum> PhaseProgram::solve(std::span<const double> costs,
                                                         std::span<const std::size_t> usable,
                                                         bool use_all_time) const {
  LinearProgram program;
  for (std::size_t i = 0; i < units_.size(); ++i) {
    program.add_constraint({.lower = 1, .upper = 1});
  }
  const std::size_t time_row = units_.size();
  if (time_limit_s_) {
    program.add_constraint({.lower = use_all_time ? 1 : -LinearProgram::kInfinity, .upper = 1});
  }
  // The dearest workload's cheapest cost, which is of the order of the optimum.
  std::vector<double> cheapest(units_.size(), LinearProgram::kInfinity);
  for (const std::size_t j : usable) {
    for (const Share& share : columns_[j].shares) {
      cheapest[share.workload] = std::min(cheapest[share.workload], costs[j] / share.per_s);
    }
  }
  const double cost_unit = std::ranges::max(cheapest);
  for (const std::size_t j : usable) {
    const Column& column = columns_[j];
    const auto variable = program.add_variable({.cost = costs[j] * column.longest_s / cost_unit});
    for (const Share& share : column.shares) {
      program.add_term(share.workload, variable, share.per_s * column.longest_s);
    }
    if (time_limit_s_) {
      program.add_term(time_row, variable, column.longest_s / *time_limit_s_);
    }
  }

  const LinearProgram::Result result = program.minimize();
  if (result.verdict != LinearProgram::Verdict::optimal) {
    return std::nullopt;
  }
  Optimum optimum{.seconds = std::vector<double>(columns_.size())};
  for (std::size_t k = 0; k < usable.size(); ++k) {
    const std::size_t j = usable[k];
    optimum.seconds[j] = std::max(0.0, result.values[k]) * columns_[j].longest_s;
    optimum.totals.time_s += optimum.seconds[j];
    optimum.totals.energy_j += optimum.seconds[j] * candidates_[j]->power_w.mean;
  }
  for (std::size_t i = 0; i < units_.size(); ++i) {
    optimum.per_unit_of_work.push_back(result.duals[i] * cost_unit / units_[i]);
  }
  if (time_limit_s_ && -result.duals[time_row] > kTie) {
    optimum.per_second_of_limit = -result.duals[time_row] * cost_unit / *time_limit_s_;
  }
  return optimum;
}

PhaseProgram::Optimum PhaseProgram::minimize(std::span<const double> costs) const {
  std::vector<std::size_t> all(columns_.size());
  std::iota(all.begin(), all.end(), 0);
  auto optimum = solve(costs, all, false);
  if (!optimum) {
    throw std::runtime_error("the solver found no plan, although one exists");
  }
  return std::move(*optimum);
}

// By complementary slackness, the best plans are those that use only candidates worth their cost,
// and all of the time if time has a price.
PhaseProgram::Optimum PhaseProgram::minimize(std::span<const double> costs,
                                             std::span<const double> tie_break) const {
  Optimum optimum = minimize(costs);
  std::vector<std::size_t> tied;
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    double worth = 0;
    for (const Share& share : columns_[j].shares) {
      worth += optimum.per_unit_of_work[share.workload] * units_[share.workload] * share.per_s;
    }
    if (optimum.seconds[j] > 0 || worth >= (costs[j] + optimum.per_second_of_limit) * (1 - kTie)) {
      tied.push_back(j);
    }
  }
  if (auto preferred = solve(tie_break, tied, optimum.per_second_of_limit > 0)) {
    optimum.seconds = std::move(preferred->seconds);
    optimum.totals = preferred->totals;
  }
  return optimum;
}

Prices PhaseProgram::prices(const Optimum& optimum, const Weights& weights) const {
  Prices prices{.per_second = weights.per_second + optimum.per_second_of_limit,
                .per_joule = weights.per_joule};
  std::size_t i = 0;
  for (const auto& [workload, units] : work_) {
    prices.per_unit_of_work[workload] = optimum.per_unit_of_work[i++];
  }
  return prices;
}

Plan PhaseProgram::plan(const Optimum& optimum) const {
  struct Tally {
    double done = 0;
    /// The phase that does most of the workload, and how much it does.
    std::size_t main_phase = 0;
    double main_done = 0;
  };
  std::vector<Tally> tallies(units_.size());
  Plan plan{.work = work_};
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    if (optimum.seconds[j] < kNegligible * columns_[j].longest_s) {
      continue;
    }
    for (const Share& share : columns_[j].shares) {
      Tally& tally = tallies[share.workload];
      const double done = share.per_s * optimum.seconds[j];
      tally.done += done;
      if (done > tally.main_done) {
        tally.main_phase = plan.phases.size();
        tally.main_done = done;
      }
    }
    plan.phases.push_back({.outcome = *candidates_[j], .seconds = optimum.seconds[j]});
  }
  // What the dropped phases would have done goes to each workload's main phase.
  std::vector<double> stretch(plan.phases.size(), 1);
  for (const Tally& tally : tallies) {
    double& factor = stretch.at(tally.main_phase);
    factor = std::max(factor, 1 + (1 - tally.done) / tally.main_done);
  }
  for (std::size_t k = 0; k < plan.phases.size(); ++k) {
    plan.phases[k].seconds *= stretch[k];
  }
  return plan;
}

}  // namespace cowatt
