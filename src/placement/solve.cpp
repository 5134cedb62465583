#include "placement/solve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "placement/baselines.hpp"
#include "placement/checker.hpp"

namespace cowatt::placement {
namespace {

template <Victim kVictim>
Found on_demand(const Problem& problem, const SolveOptions& /*options*/) {
  return {page_on_demand(problem, kVictim)};
}

Found lru_prefetch(const Problem& problem, const SolveOptions& options) {
  return {page_on_demand(problem, Victim::lru, options.look_ahead)};
}

Found offload(const Problem& problem, const SolveOptions& /*options*/) {
  return {offload_all(problem)};
}

constexpr std::array<Solver, 8> kSolvers{{{"greedy", false, solve_greedy},
                                          {"lagrange", false, solve_lagrange},
                                          {"mip", false, solve_mip},
                                          {"lru", true, on_demand<Victim::lru>},
                                          {"fifo", true, on_demand<Victim::fifo>},
                                          {"belady", true, on_demand<Victim::belady>},
                                          {"lru-prefetch", true, lru_prefetch},
                                          {"offload-all", true, offload}}};

Error no_plan(const Problem& problem, std::string_view solver) {
  const auto kernel =
      static_cast<std::size_t>(std::ranges::max_element(problem.live) - problem.live.begin());
  std::int64_t room = 0;
  for (const std::int64_t bytes : problem.tier_room) {
    room = std::min(room + bytes, Trace::kMostBytes);
  }
  return {
      Fault::input,
      fmt::format("{} found no plan that fits: {} must be away during kernel {} ('{}'), and the "
                  "tiers hold {}",
                  solver, bytes_text(problem.excess(kernel)), kernel,
                  excerpt(problem.trace.kernels[kernel].name), bytes_text(room)),
      room < problem.excess(kernel) || solver == "mip"
          ? "give the GPU or a tier more capacity, or add a tier"
          : "give the GPU or a tier more capacity, or try the solver 'mip'"};
}

}  // namespace

std::span<const Solver> solvers() { return kSolvers; }

const Solver& solver_named(std::string_view name) {
  std::array<std::string_view, kSolvers.size()> names;
  std::ranges::transform(kSolvers, names.begin(), &Solver::name);
  return kSolvers.at(parse_choice(name, names, "solver"));
}

Solution solve(const Problem& problem, std::string_view solver, const SolveOptions& options) {
  const Solver& chosen = solver_named(solver);
  Found found = chosen.run(problem, options);
  if (!found.plan) {
    throw no_plan(problem, chosen.name);
  }
  Solution solution{.solver = chosen.name,
                    .plan = std::move(*found.plan),
                    .prices = std::move(found.prices),
                    .mip = found.mip};
  for (Decision& decision : solution.plan) {
    if (decision.action == Action::write_back) {
      decision.prefetch_at = decision.in_rank = 0;
    } else if (!decision.moves()) {
      decision = {decision.action};
    }
  }
  auto simulation = try_simulate(problem, solution.plan);
  const auto violation = simulation ? find_violation(problem.trace, problem.machine, *simulation)
                                    : "the simulator refuses it";
  if (violation) {
    throw std::logic_error(fmt::format("the plan from {} is unsound: {}", chosen.name, *violation));
  }
  solution.simulation = std::move(*simulation);

  double bound_s = found.lower_bound_s.value_or(problem.compute_s);
  if (!found.lower_bound_s) {
    for (const Bottleneck& bottleneck : find_bottlenecks(problem)) {
      bound_s += bottleneck.stall_s;
    }
  }
  // The margin covers rounding in a bound that is met exactly.
  solution.lower_bound_s = std::max(problem.compute_s, bound_s * (1 - 1e-9));
  return solution;
}

}  // namespace cowatt::placement
