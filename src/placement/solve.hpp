#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "placement/prices.hpp"
#include "placement/simulator.hpp"

namespace cowatt::placement {

/// Where an earlier search ended. It may come from another machine, or from a trace with the same
/// uses but other sizes and times; a part that does not fit the problem is ignored. If its plan
/// comes within the gap allowed, no other is tried.
struct WarmStart {
  Plan plan;
  Prices prices;
};

struct SolveOptions {
  /// For `lagrange` and `mip`, as are the rest but `look_ahead`. They stop once the step is within
  /// this fraction of the lower bound.
  double gap = 0.001;
  std::size_t price_rounds = 25;
  std::size_t search_tries = 1500;
  /// Off, tensors are fetched when their kernel is due.
  bool prefetch = true;
  std::uint64_t seed = 1;
  std::optional<WarmStart> warm_start;
  /// For Cbc's search in `mip`.
  double time_limit_s = 10;
  /// Kernels, for `lru-prefetch`.
  std::size_t look_ahead = 8;
};

/// How Cbc's search ended.
struct MipStatus {
  /// Whether it closed its gap within the time limit.
  bool finished = false;
  /// Between its best solution and its bound, as a fraction; nothing if it found no solution.
  std::optional<double> gap;
};

/// What a solver hands back; `solve` completes it.
struct Found {
  std::optional<Plan> plan;
  std::optional<double> lower_bound_s;
  Prices prices;
  std::optional<MipStatus> mip;
};

struct Solver {
  std::string_view name;
  bool baseline = false;
  Found (*run)(const Problem&, const SolveOptions&) = nullptr;
};

[[nodiscard]] std::span<const Solver> solvers();

/// Throws an input error for an unknown name.
[[nodiscard]] const Solver& solver_named(std::string_view name);

struct Solution {
  std::string_view solver;
  Plan plan;
  /// Of `plan`, confirmed by the checker.
  Simulation simulation;
  /// No plan that the simulator accepts is faster.
  double lower_bound_s = 0;
  Prices prices;
  std::optional<MipStatus> mip;

  /// How far the step is above the bound, as a fraction of the bound.
  [[nodiscard]] double gap() const {
    return simulation.step_s > 0 ? simulation.step_s / lower_bound_s - 1 : 0;
  }
  [[nodiscard]] WarmStart warm_start() const { return {plan, prices}; }
};

/// Throws an input error if the solver finds no plan, which takes tiers that are too small.
/// The same arguments give the same solution, unless `mip` runs out of time.
[[nodiscard]] Solution solve(const Problem& problem, std::string_view solver,
                             const SolveOptions& options = {});

// The solvers' own entry points, one to a file.
[[nodiscard]] Found solve_greedy(const Problem& problem, const SolveOptions& options);
[[nodiscard]] Found solve_lagrange(const Problem& problem, const SolveOptions& options);
[[nodiscard]] Found solve_mip(const Problem& problem, const SolveOptions& options);

}  // namespace cowatt::placement
