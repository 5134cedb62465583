#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "core/linear_program.hpp"
#include "placement/best_response.hpp"

namespace cowatt::placement {
namespace {

constexpr std::size_t kMostGroups = 64;
/// Rounds for which a response may go unused before it is forgotten.
constexpr std::size_t kPatience = 3;
constexpr std::array kParts{&Prices::memory, &Prices::links};

/// Chains that look alike on the grid answer alike, so they can share a column.
std::vector<std::vector<Chain>> group_chains(const Problem& problem, const Grid& grid) {
  std::map<std::array<std::size_t, 4>, std::vector<Chain>> alike;
  for (const Chain& chain : chains_of(problem)) {
    const Gap& last = problem.gaps[chain.end - 1];
    const std::size_t kind = last.read_only           ? 0
                             : last.producer != kNone ? 1
                                                      : 1 + chain.end - chain.begin;
    alike[{kind, grid.spans[chain.begin].begin, grid.spans[chain.end - 1].begin,
           grid.spans[chain.end - 1].end}]
        .push_back(chain);
  }
  std::vector<std::vector<Chain>> groups(std::min(alike.size(), kMostGroups));
  std::size_t index = 0;
  for (const auto& [key, chains] : alike) {
    std::vector<Chain>& group = groups[index++ * groups.size() / alike.size()];
    group.insert(group.end(), chains.begin(), chains.end());
  }
  return groups;
}

/// What the responses may use together, shaped like the prices.
Prices supply_of(const Problem& problem, const Grid& grid) {
  Prices supply{.memory = {{}}, .links = {2 * problem.tiers(), grid.base_s}};
  for (std::size_t j = 0; j < grid.size(); ++j) {
    supply.memory[0].push_back(static_cast<double>(-problem.excess(grid.marks[j / 2])));
  }
  for (const std::int64_t room : problem.tier_room) {
    supply.memory.emplace_back(grid.size(), static_cast<double>(room));
  }
  return supply;
}

class PriceSearch {
 public:
  PriceSearch(const Problem& problem, const Prices& start, double target_s)
      : problem_(problem),
        grid_(problem, start.marks),
        groups_(group_chains(problem, grid_)),
        supply_(supply_of(problem, grid_)),
        unit_s_(target_s / 100),
        unit_bytes_(static_cast<double>(problem.peak_bytes) / 100) {
    best.bound_s = -1;
    for (const Tier& tier : problem.machine.tiers) {
      const auto bytes = static_cast<std::int64_t>(unit_bytes_) + 1;
      dearest_ =
          std::max(dearest_, 10 * (tier.out.copy_s(bytes) + tier.in.copy_s(bytes)) / unit_s_);
    }
    try_prices(start);
  }

  /// False once nothing more can be gained.
  bool run_round() {
    const std::optional<double> mix_s = mix();
    if (!mix_s || *mix_s - best.bound_s < 1e-4 * unit_s_) {
      return false;
    }
    // The duals swing widely, and a point between them and the best prices is often better.
    Prices between = best.prices;
    for (const auto part : kParts) {
      for (std::size_t row = 0; row < (between.*part).size(); ++row) {
        for (std::size_t j = 0; j < grid_.size(); ++j) {
          (between.*part)[row][j] += 0.3 * ((duals_.*part)[row][j] - (between.*part)[row][j]);
        }
      }
    }
    const std::size_t known = columns_.size();
    try_prices(std::move(between));
    try_prices(duals_);
    return columns_.size() > known;
  }

  /// Deals each group's chains to its responses by their weights, starting at `offset` of 1.
  [[nodiscard]] std::vector<std::size_t> rounded(double offset) const {
    std::vector<std::vector<const Column*>> used(groups_.size());
    for (const Column& column : columns_) {
      if (column.weight > 0) {
        used[column.group].push_back(&column);
      }
    }
    std::vector<std::size_t> choices(problem_.gaps.size(), kNone);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      const auto bytes = [&](const Chain& chain) {
        return static_cast<double>(problem_.gaps[chain.begin].bytes);
      };
      double total = 0;
      for (const Chain& chain : groups_[group]) {
        total += bytes(chain);
      }
      double before = 0;
      std::size_t gaps = 0;
      for (const Chain& chain : groups_[group]) {
        double place = (before + offset * bytes(chain)) / total;
        const auto column = std::ranges::find_if(
            used[group], [&](const Column* one) { return (place -= one->weight) < 0; });
        for (std::size_t g = chain.begin; g < chain.end; ++g, ++gaps) {
          choices[g] = column == used[group].end() ? kNone : (*column)->response.choices[gaps];
        }
        before += bytes(chain);
      }
    }
    return choices;
  }

  Pricing best;

 private:
  struct Column {
    std::size_t group = 0;
    Response response;
    double weight = 0;
    std::size_t unused_rounds = 0;
  };

  void try_prices(Prices prices) {
    for (std::size_t j = 0; j < grid_.size(); j += 2) {
      double sum = 0;
      for (const std::vector<double>& link : prices.links) {
        sum += link[j];
      }
      for (std::vector<double>& link : prices.links) {
        link[j] /= std::max(sum, 1.0);
      }
    }
    std::vector<Response> responses = best_responses(problem_, grid_, prices, groups_);
    double bound_s = problem_.compute_s - worth(supply_, prices);
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      bound_s += responses[group].cost(prices);
      const double cost_s = group_cost_s_.empty() ? 0 : responses[group].cost(duals_);
      if (group_cost_s_.empty() || cost_s < group_cost_s_[group] - 1e-7 * unit_s_) {
        columns_.push_back({group, std::move(responses[group])});
      }
    }
    if (bound_s > best.bound_s || best.prices.marks.empty()) {
      best.prices = std::move(prices);
      best.bound_s = bound_s;
    }
  }

  /// Calls `visit(part, row, j, unit)` for each limit that can bind.
  template <typename Visit>
  void each_limit(Visit visit) const {
    const auto peak = static_cast<double>(problem_.peak_bytes);
    for (std::size_t j = 0; j < grid_.size(); ++j) {
      for (std::size_t row = 0; row < supply_.memory.size(); ++row) {
        if (supply_.memory[row][j] < (row == 0 ? 0 : peak)) {
          visit(&Prices::memory, row, j, unit_bytes_);
        }
      }
      for (std::size_t row = 0; row < supply_.links.size(); ++row) {
        visit(&Prices::links, row, j, unit_s_);
      }
    }
  }

  /// Finds the best mix of the responses and its duals, and returns its step time.
  std::optional<double> mix() {
    std::erase_if(columns_, [](const Column& column) { return column.unused_rounds >= kPatience; });
    LinearProgram program;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      program.add_constraint({.upper = 1});
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      program.add_variable({.cost = columns_[i].response.rerun_s / unit_s_});
      program.add_term(columns_[i].group, i, 1);
    }
    std::vector<std::size_t> waits;
    for (std::size_t j = 0; j < grid_.size(); j += 2) {
      waits.push_back(program.add_variable({.cost = 1}));
    }
    each_limit([&](auto part, std::size_t row, std::size_t j, double unit) {
      const std::size_t limit = program.add_constraint({.upper = (supply_.*part)[row][j] / unit});
      if (part == &Prices::memory) {
        program.add_term(limit, program.add_variable({.cost = dearest_}), -1);
      } else if (j % 2 == 0) {
        program.add_term(limit, waits[j / 2], -1);
      }
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        if (const double amount = (columns_[i].response.usage.*part)[row][j] / unit;
            std::abs(amount) > 1e-9) {
          program.add_term(limit, i, amount);
        }
      }
    });
    const LinearProgram::Result result = program.minimize();
    if (result.verdict != LinearProgram::Verdict::optimal) {
      return std::nullopt;
    }

    for (std::size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].weight = result.values[i];
      columns_[i].unused_rounds = result.values[i] > 0 ? 0 : columns_[i].unused_rounds + 1;
    }
    group_cost_s_.clear();
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      group_cost_s_.push_back(result.duals[group] * unit_s_);
    }
    const std::vector<double> zeros(grid_.size());
    duals_ = {grid_.marks, {supply_.memory.size(), zeros}, {supply_.links.size(), zeros}};
    std::size_t limit = groups_.size();
    each_limit([&](auto part, std::size_t row, std::size_t j, double unit) {
      (duals_.*part)[row][j] = std::max(-result.duals[limit++], 0.0) * unit_s_ / unit;
    });
    return problem_.compute_s + result.objective * unit_s_;
  }

  const Problem& problem_;
  Grid grid_;
  std::vector<std::vector<Chain>> groups_;
  Prices supply_;
  /// The program counts in these.
  double unit_s_;
  double unit_bytes_;
  /// It may buy memory at this price, so that it always has a solution.
  double dearest_ = 100;

  std::vector<Column> columns_;
  Prices duals_;
  /// Per group, the cost at `duals_` that a new response must beat.
  std::vector<double> group_cost_s_;
};

}  // namespace

Pricing raise_prices(const Problem& problem, const Prices& start, double target_s,
                     std::size_t rounds) {
  PriceSearch search(problem, start, std::max(target_s, 1e-9));
  for (std::size_t round = 0; round < rounds && search.run_round(); ++round) {
  }
  for (const double offset : {0.0, 0.5, 0.999}) {
    if (rounds > 0) {
      search.best.roundings.push_back(search.rounded(offset));
    }
  }
  return std::move(search.best);
}

}  // namespace cowatt::placement
