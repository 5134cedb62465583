#include "plan/least_edp.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

namespace cowatt {
namespace {

/// A point must lie this far below the line between two others, as a fraction, to be a new vertex.
constexpr double kResolution = 1e-8;

/// A point of the front, with weights under which no plan is cheaper.
struct Vertex {
  Totals totals;
  Weights weights;
};

double edp(const Totals& totals) { return totals.time_s * totals.energy_j; }

double cost(const Weights& weights, const Totals& totals) {
  return weights.per_second * totals.time_s + weights.per_joule * totals.energy_j;
}

/// Where the lines that support two vertices cross. The front between the vertices lies in the
/// triangle that they form with this corner.
Totals corner(const Vertex& fast, const Vertex& frugal) {
  const Weights& a = fast.weights;
  const Weights& b = frugal.weights;
  const double cost_a = cost(a, fast.totals);
  const double cost_b = cost(b, frugal.totals);
  const double determinant = a.per_second * b.per_joule - a.per_joule * b.per_second;
  return {.time_s = (cost_a * b.per_joule - a.per_joule * cost_b) / determinant,
          .energy_j = (a.per_second * cost_b - cost_a * b.per_second) / determinant};
}

}  // namespace

PhaseProgram::Optimum least_edp(const PhaseProgram& program) {
  PhaseProgram::Optimum best;
  visit_for_least_edp([&](const Weights& weights) {
    PhaseProgram::Optimum optimum = program.minimize(program.costs(weights));
    const Totals totals = optimum.totals;
    if (best.seconds.empty() || edp(totals) < edp(best.totals)) {
      best = std::move(optimum);
    }
    return totals;
  });
  return best;
}

void visit_for_least_edp(const std::function<Totals(const Weights&)>& cheapest) {
  double least = std::numeric_limits<double>::infinity();
  const auto visit = [&](const Weights& weights) {
    const Vertex vertex{cheapest(weights), weights};
    least = std::min(least, edp(vertex.totals));
    return vertex;
  };

  std::vector<std::pair<Vertex, Vertex>> gaps{{visit({.per_second = 1}), visit({.per_joule = 1})}};
  while (!gaps.empty()) {
    const auto [fast, frugal] = gaps.back();
    gaps.pop_back();
    const Weights across{.per_second = fast.totals.energy_j - frugal.totals.energy_j,
                         .per_joule = frugal.totals.time_s - fast.totals.time_s};
    if (across.per_second <= 0 || across.per_joule <= 0 || edp(corner(fast, frugal)) >= least) {
      continue;
    }
    const Vertex middle = visit(across);
    if (cost(across, middle.totals) < cost(across, fast.totals) * (1 - kResolution)) {
      gaps.emplace_back(fast, middle);
      gaps.emplace_back(middle, frugal);
    }
  }
}

}  // namespace cowatt
