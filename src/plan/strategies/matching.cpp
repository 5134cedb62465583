// A pair's weight is what its best run saves against its members alone. Time and energy add up over
// pairs, so one matching minimises any weighted sum of them. The other goals need several.

#include <fmt/core.h>

#include <bit>
#include <map>
#include <numeric>
#include <set>

#include "plan/group_plan.hpp"
#include "plan/group_run.hpp"
#include "plan/least_edp.hpp"
#include "plan/strategies/strategies.hpp"
#include "plan/weighted_matching.hpp"

namespace cowatt {
namespace {

/// Up to this many workloads, every matching on the time-energy front can be found.
constexpr std::size_t kMostWorkloadsForFront = 14;
constexpr int kMostBisections = 8;
/// A pair must save this part of its cost, or it would be formed for the sake of rounding.
constexpr double kLeastSaving = 1e-12;

using Pairs = std::vector<Lineup>;

Totals operator+(const Totals& a, const Totals& b) {
  return {a.time_s + b.time_s, a.energy_j + b.energy_j};
}

class Matchmaker {
 public:
  explicit Matchmaker(const Menu& menu) : menu_(menu) {
    for (std::size_t b = 0; b < menu.size(); ++b) {
      baseline_ = baseline_ + effort_alone(menu[b]).totals;
      for (std::size_t a = 0; a < b; ++a) {
        for (const GroupRun& run : screened_runs_of(menu, {a, b})) {
          efforts_.push_back(run.effort);
        }
        starts_.push_back(efforts_.size());
      }
    }
  }

  [[nodiscard]] const Totals& baseline() const { return baseline_; }
  /// Every matching that was found.
  [[nodiscard]] const std::set<Pairs>& found() const { return found_; }

  /// Finds the matching of least cost, and returns its totals.
  Totals match(const Weights& weights, double per_latency = 0) {
    const auto cost = [&](const Effort& effort) { return effort.cost(weights, per_latency); };
    const auto saving = [&](std::size_t a, std::size_t b) {
      const std::span<const Effort> runs = efforts(a, b);
      return runs.empty()
                 ? 0
                 : cost(apart(a, b)) * (1 - kLeastSaving) - cost(std::ranges::min(runs, {}, cost));
    };
    Totals totals = baseline_;
    Pairs pairs;
    for (const auto& [a, b] : maximum_weight_matching(menu_.size(), saving)) {
      const Totals alone = apart(a, b).totals;
      totals = totals + std::ranges::min(efforts(a, b), {}, cost).totals +
               Totals{-alone.time_s, -alone.energy_j};
      pairs.push_back({a, b});
    }
    found_.insert(std::move(pairs));
    return totals;
  }

  /// Finds the best matching for a goal in time and energy, by dynamic programming over subsets.
  void match_on_front() {
    std::size_t left = (std::size_t{1} << menu_.size()) - 1;
    std::size_t place = best_of_front(front(left), baseline_.time_s, menu_.goal());
    Pairs pairs;
    while (left != 0) {
      const Point& point = front(left)[place];
      const auto first = static_cast<std::size_t>(std::countr_zero(left));
      if (point.partner != first) {
        pairs.push_back({first, point.partner});
      }
      left = without(left, first, point.partner);
      place = point.rest;
    }
    found_.insert(std::move(pairs));
  }

 private:
  /// A matching of a subset: its first workload's partner or itself, and a place in the front of
  /// the rest.
  struct Point {
    Totals totals;
    std::size_t partner = 0;
    std::size_t rest = 0;
  };

  static std::size_t without(std::size_t subset, std::size_t a, std::size_t b) {
    return subset & ~(std::size_t{1} << a) & ~(std::size_t{1} << b);
  }

  const std::vector<Point>& front(std::size_t subset) {
    if (const auto known = fronts_.find(subset); known != fronts_.end()) {
      return known->second;
    }
    const auto first = static_cast<std::size_t>(std::countr_zero(subset));
    const std::array alone{effort_alone(menu_[first])};
    std::vector<Point> points;
    for (std::size_t partner = first; partner < menu_.size(); ++partner) {
      if ((subset >> partner & 1) == 0) {
        continue;
      }
      const std::vector<Point>& rest = front(without(subset, first, partner));
      for (const Effort& effort : partner == first ? alone : efforts(first, partner)) {
        for (std::size_t place = 0; place < rest.size(); ++place) {
          points.push_back({effort.totals + rest[place].totals, partner, place});
        }
      }
    }
    keep_front(points, points.size());
    points.shrink_to_fit();
    return fronts_[subset] = std::move(points);
  }

  /// `a` is less than `b`.
  [[nodiscard]] std::span<const Effort> efforts(std::size_t a, std::size_t b) const {
    const std::size_t pair = b * (b - 1) / 2 + a;
    return std::span(efforts_).subspan(starts_[pair], starts_[pair + 1] - starts_[pair]);
  }

  [[nodiscard]] Effort apart(std::size_t a, std::size_t b) const {
    const auto [shorter_s, longer_s] = std::minmax(menu_[a].work_s, menu_[b].work_s);
    return {effort_alone(menu_[a]).totals + effort_alone(menu_[b]).totals,
            2 + shorter_s / longer_s};
  }

  const Menu& menu_;
  Totals baseline_;
  /// Those of all pairs, and where each pair's begin.
  std::vector<Effort> efforts_;
  std::vector<std::size_t> starts_{0};
  std::map<std::size_t, std::vector<Point>> fronts_{{0, {Point{}}}};
  std::set<Pairs> found_;
};

/// Narrows down the two vertices of the time-energy front on either side of the limit on time.
void match_near_limit(Matchmaker& matchmaker, const Goal& goal) {
  const auto meets = [&](const Totals& totals) {
    return fast_enough(totals.time_s, matchmaker.baseline().time_s, goal);
  };
  Totals fast = matchmaker.match({.per_second = 1});
  Totals frugal = matchmaker.match({.per_joule = 1});
  for (int step = 0; step < kMostBisections && meets(fast) && !meets(frugal); ++step) {
    const Totals middle = matchmaker.match(
        {.per_second = fast.energy_j - frugal.energy_j, .per_joule = frugal.time_s - fast.time_s});
    if (middle.time_s <= fast.time_s || middle.time_s >= frugal.time_s) {
      break;
    }
    (meets(middle) ? fast : frugal) = middle;
  }
}

/// A pair's time delays those behind it, and how many those are depends on the other pairs.
void match_for_latency(Matchmaker& matchmaker, const Menu& menu) {
  double everyone_waiting = 0;
  for (const std::size_t workload : menu.everyone()) {
    everyone_waiting += 1 / menu[workload].work_s;
  }
  for (const double part : {0.0, 0.125, 0.25, 0.5}) {
    matchmaker.match({.per_second = part * everyone_waiting}, 1);
  }
  matchmaker.match({.per_second = 1});
  matchmaker.match({});  // Nothing is saved, so all stay alone.
}

/// Returns why the best matching may have been missed, or nothing.
std::string find_matchings(Matchmaker& matchmaker, const Menu& menu) {
  constexpr double kTieBreak = 1e-9;
  const Goal& goal = menu.goal();
  const Totals& baseline = matchmaker.baseline();
  if (goal.objective == Objective::latency) {
    match_for_latency(matchmaker, menu);
    return "latency does not add up over pairs";
  }
  if (goal.objective == Objective::throughput) {
    matchmaker.match({1 / baseline.time_s, kTieBreak / baseline.energy_j});
    return {};
  }
  if (goal.min_throughput && menu.size() <= kMostWorkloadsForFront) {
    matchmaker.match_on_front();
    return {};
  }
  if (goal.objective == Objective::edp) {
    visit_for_least_edp([&](const Weights& weights) { return matchmaker.match(weights); });
  } else if (!goal.min_throughput) {
    matchmaker.match({kTieBreak / baseline.time_s, 1 / baseline.energy_j});
  }
  if (goal.min_throughput) {
    match_near_limit(matchmaker, goal);
    return fmt::format("there are more than {} workloads under --min-throughput",
                       kMostWorkloadsForFront);
  }
  return {};
}

}  // namespace

Solution plan_matching(const Menu& menu) {
  Matchmaker matchmaker(menu);
  const std::string doubt = find_matchings(matchmaker, menu);
  const Goal& goal = menu.goal();
  const auto figure = [&](const Solution& solution) {
    return goal.objective == Objective::latency
               ? latency_of(solution.plan, menu.references())
               : figure_of(totals_of(solution.plan), goal.objective);
  };
  std::optional<Solution> best;
  double highest_throughput = 0;
  for (const Pairs& pairs : matchmaker.found()) {
    try {
      Solution solution = plan_groups(menu, pairs);
      if (!best || figure(solution) < figure(*best)) {
        best = std::move(solution);
      }
    } catch (const Unreachable& unreachable) {
      highest_throughput = std::max(highest_throughput, unreachable.best());
    }
  }
  if (!best) {
    throw Unreachable(*goal.min_throughput, highest_throughput);
  }
  if (!doubt.empty()) {
    best->notes.push_back(doubt + ", so this matching may not be the best");
  }
  return std::move(*best);
}

}  // namespace cowatt
