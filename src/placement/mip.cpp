#include <algorithm>
#include <utility>

#include "core/linear_program.hpp"
#include "placement/search.hpp"
#include "placement/solve.hpp"

namespace cowatt::placement {
namespace {

/// Cbc cannot be stopped within its first linear program, so that is kept small: this many instants
/// in all gaps together.
constexpr std::size_t kMostInstants = 1500;
constexpr std::size_t kMostMarks = 64;

/// The relaxation of `best_responses` with whole choices: each gap is kept, recomputed or moved to
/// one tier, and every kernel and tier has room. If every kernel is a mark, a tensor is also copied
/// and away wholly or not at all. Every plan is a solution, so the optimum is a lower bound.
class Program {
 public:
  Program(const Problem& problem, const Grid& grid, double typical_s)
      : problem_(problem),
        grid_(grid),
        tiers_(problem.tiers()),
        unit_bytes_(static_cast<double>(problem.peak_bytes) / 100),
        unit_s_(typical_s / 100) {
    add_rows();
    for (std::size_t g = 0; g < problem.gaps.size(); ++g) {
      add_choice(g);
    }
    for (std::size_t g = 0; g < problem.gaps.size(); ++g) {
      add_away(g);
    }
  }

  [[nodiscard]] LinearProgram::Result minimize(const SolveOptions& options) const {
    return program_.minimize({.time_s = options.time_limit_s, .gap = options.gap});
  }

  [[nodiscard]] double step_s(double objective) const {
    return problem_.compute_s + objective * unit_s_;
  }

  [[nodiscard]] Selection selection(const std::vector<double>& values) const {
    Selection selection(problem_);
    for (std::size_t g = 0; g < choices_.size(); ++g) {
      for (std::size_t way = 0; way < choices_[g].size(); ++way) {
        if (choices_[g][way] != kNone && values[choices_[g][way]] > 0.5) {
          selection.choose(g, way);
        }
      }
    }
    return selection;
  }

 private:
  using Terms = std::vector<std::pair<std::size_t, double>>;

  void at_most(const Terms& terms, double upper) { add_row(terms, {.upper = upper}); }

  void add_row(const Terms& terms, const LinearProgram::Constraint& bounds) {
    const std::size_t row = program_.add_constraint(bounds);
    for (const auto& [variable, coefficient] : terms) {
      program_.add_term(row, variable, coefficient);
    }
  }

  [[nodiscard]] double size(std::int64_t bytes) const {
    return static_cast<double>(bytes) / unit_bytes_;
  }

  /// Rows for the change of a level from kernel to kernel, which keeps a range to two terms.
  template <typename Bounds>
  std::size_t add_levels(Bounds bounds) {
    const std::size_t first = program_.add_constraint({0, 0});
    for (std::size_t k = 1; k < problem_.kernels(); ++k) {
      program_.add_constraint({0, 0});
    }
    for (std::size_t k = 0; k < problem_.kernels(); ++k) {
      const std::size_t level = program_.add_variable(bounds(k));
      program_.add_term(first + k, level, -1);
      if (k + 1 < problem_.kernels()) {
        program_.add_term(first + k + 1, level, 1);
      }
    }
    return first;
  }

  void raise(std::size_t rows, std::size_t begin, std::size_t end, std::size_t variable,
             double amount) {
    program_.add_term(rows + begin, variable, amount);
    if (end > problem_.kernels()) {
      program_.add_term(rows, variable, amount);
      end -= problem_.kernels();
    }
    if (end < problem_.kernels()) {
      program_.add_term(rows + end, variable, -amount);
    }
  }

  void add_rows() {
    cover_rows_ = add_levels([&](std::size_t k) {
      return LinearProgram::Variable{.lower = std::max(size(problem_.excess(k)), 0.0)};
    });
    for (const std::int64_t room : problem_.tier_room) {
      tier_rows_.push_back(room >= problem_.peak_bytes ? kNone : add_levels([&](std::size_t) {
        return LinearProgram::Variable{.upper = size(room)};
      }));
    }

    link_rows_.resize(grid_.size());
    for (std::size_t j = 0; j < grid_.size(); ++j) {
      instant_rows_.push_back(
          program_.add_constraint({.lower = size(problem_.excess(grid_.marks[j / 2]))}));
      const std::size_t wait = j % 2 == 0 ? program_.add_variable({.cost = 1}) : kNone;
      for (std::size_t link = 0; link < 2 * tiers_; ++link) {
        link_rows_[j].push_back(program_.add_constraint({.upper = grid_.base_s[j] / unit_s_}));
        if (wait != kNone) {
          program_.add_term(link_rows_[j].back(), wait, -1);
        }
      }
    }
  }

  void add_choice(std::size_t g) {
    const Gap& gap = problem_.gaps[g];
    std::vector<std::size_t>& ways = choices_.emplace_back(2 * tiers_ + 1, kNone);
    Terms one;
    for (std::size_t way = 0; way < tiers_ + (gap.producer == kNone ? 0 : 1); ++way) {
      const double time = way < tiers_ ? 0 : problem_.trace.kernels[gap.producer].time_s / unit_s_;
      ways[way] = program_.add_variable({.cost = time, .upper = 1, .integer = true});
      one.emplace_back(ways[way], 1);
      raise(cover_rows_, gap.first, gap.next, ways[way], size(gap.bytes));
      if (way == tiers_) {
        for (const std::size_t row : link_rows_[grid_.spans[g].end]) {
          program_.add_term(row, ways[way], -time);
        }
      } else if (tier_rows_[way] != kNone) {
        raise(tier_rows_[way], gap.first, gap.next + 1, ways[way], size(gap.bytes));
      }
    }
    const bool has_heir = problem_.machine.keeps_clean_copies && !gap.read_only &&
                          g + 1 < problem_.gaps.size() && problem_.gaps[g + 1].previous == g;
    for (std::size_t t = 0; has_heir && t < tiers_; ++t) {
      ways[tiers_ + 1 + t] = program_.add_variable({.upper = 1});
      one.emplace_back(ways[tiers_ + 1 + t], 1);
      Terms written{one.back()};
      for (std::size_t j = grid_.spans[g].begin; j <= grid_.spans[g].end; ++j) {
        written.emplace_back(add_work(g, t, Direction::out, j), -1);
      }
      at_most(written, 0);
    }
    if (one.size() > 1) {
      at_most(one, 1);
    }
  }

  /// The share of a copy made in one interval.
  std::size_t add_work(std::size_t g, std::size_t t, Direction direction, std::size_t j) {
    const Tier& tier = problem_.machine.tiers[t];
    const bool inward = direction == Direction::in;
    const std::size_t share = program_.add_variable({.upper = 1});
    program_.add_term(link_rows_[j % grid_.size()][2 * t + (inward ? 1 : 0)], share,
                      (inward ? tier.in : tier.out).copy_s(problem_.gaps[g].bytes) / unit_s_);
    return share;
  }

  /// The share that needs no copy out, or `kNone`.
  std::size_t add_clean(std::size_t g, std::size_t t) {
    const Gap& gap = problem_.gaps[g];
    if (!problem_.machine.keeps_clean_copies || gap.previous == kNone) {
      return kNone;
    }
    const std::size_t clean = program_.add_variable({.upper = 1});
    if (!gap.read_only) {
      // A copy exists by this gap only if it did by the one before, or that one made it.
      const std::size_t has_copy = has_copy_[g * tiers_ + t] = program_.add_variable({.upper = 1});
      at_most({{clean, 1}, {has_copy, -1}}, 0);
      Terms source{{has_copy, 1},
                   {choices_[gap.previous][t], -1},
                   {choices_[gap.previous][tiers_ + 1 + t], -1}};
      if (const std::size_t earlier = has_copy_[gap.previous * tiers_ + t]; earlier != kNone) {
        source.emplace_back(earlier, -1);
      }
      at_most(source, 0);
    }
    return clean;
  }

  /// Returns, per instant of the gap, the share that is away in tier `t`.
  std::vector<std::size_t> add_move(std::size_t g, std::size_t t) {
    const auto [begin, end] = grid_.spans[g];
    Terms all_out{{choices_[g][t], -1}};
    Terms balance;
    if (const std::size_t clean = add_clean(g, t); clean != kNone) {
      all_out.emplace_back(clean, 1);
      balance.emplace_back(clean, 1);
    }
    std::vector<std::size_t> away;
    for (std::size_t j = begin; j <= end; ++j) {
      all_out.emplace_back(add_work(g, t, Direction::out, j), 1);
      balance.push_back(all_out.back());
      balance.emplace_back(add_work(g, t, Direction::in, j), -1);
      if (j < end) {
        away.push_back(program_.add_variable({.upper = 1}));
        balance.emplace_back(away.back(), -1);
        add_row(std::exchange(balance, {{away.back(), 1}}), {0, 0});
      }
    }
    add_row(balance, {0, 0});
    // In a large program Cbc finds a solution in time only if it can round a choice up freely.
    add_row(all_out, {grid_.marks.size() == problem_.kernels() ? 0 : -LinearProgram::kInfinity, 0});
    return away;
  }

  void add_away(std::size_t g) {
    const Gap& gap = problem_.gaps[g];
    const auto [begin, end] = grid_.spans[g];
    const std::size_t recomputed = choices_[g][tiers_];
    has_copy_.resize((g + 1) * tiers_, kNone);
    std::vector<Terms> away(end - begin);
    for (std::size_t t = 0; t < tiers_; ++t) {
      const std::vector<std::size_t> shares = add_move(g, t);
      for (std::size_t i = 0; i < shares.size(); ++i) {
        away[i].emplace_back(shares[i], -1);
      }
    }
    for (std::size_t i = begin; i < end; ++i) {
      Terms& terms = away[i - begin];
      if (recomputed != kNone) {
        terms.emplace_back(recomputed, -1);
      }
      if (grid_.marks.size() == problem_.kernels()) {
        const std::size_t whole = program_.add_variable({.upper = 1, .integer = true});
        terms.emplace_back(whole, 1);
        at_most(std::exchange(terms, {{whole, -1}}), 0);
      }
      for (const auto& [share, sign] : terms) {
        program_.add_term(instant_rows_[i % grid_.size()], share, size(gap.bytes));
      }
    }
    for (const std::size_t need : gap.needs) {
      if (choices_[need][tiers_] != kNone) {
        at_most({{recomputed, 1}, {choices_[need][tiers_], 1}}, 1);
      }
    }
  }

  const Problem& problem_;
  const Grid& grid_;
  std::size_t tiers_;
  double unit_bytes_;
  double unit_s_;
  LinearProgram program_;
  std::size_t cover_rows_ = 0;
  std::vector<std::size_t> tier_rows_;
  std::vector<std::size_t> instant_rows_;
  /// Per interval and link.
  std::vector<std::vector<std::size_t>> link_rows_;
  /// Per gap and way of `Selection::choose`: a variable, or `kNone`.
  std::vector<std::vector<std::size_t>> choices_;
  /// Per gap and tier.
  std::vector<std::size_t> has_copy_;
};

/// The finest grid that keeps the program small, if any does.
std::optional<Grid> affordable_grid(const Problem& problem) {
  const std::vector<Bottleneck> bottlenecks = find_bottlenecks(problem);
  const std::size_t tiers = std::max<std::size_t>(problem.tiers(), 1);
  for (std::size_t most = kMostMarks; most >= 3; most = most * 3 / 4) {
    Grid grid(problem, choose_marks(problem, bottlenecks, most));
    std::size_t instants = 0;
    for (const Grid::Span& span : grid.spans) {
      instants += (span.end - span.begin) * tiers;
    }
    if (instants <= kMostInstants ||
        (most == 3 && problem.kernels() + instants <= 16 * kMostInstants)) {
      return grid;
    }
  }
  return std::nullopt;
}

}  // namespace

Found solve_mip(const Problem& problem, const SolveOptions& options) {
  Found found = solve_lagrange(problem, options);
  Search search(problem, options.prefetch, options.seed);
  if (found.plan) {
    search.offer(*found.plan);
    if (search.step_s() <= *found.lower_bound_s * (1 + options.gap)) {
      return found;
    }
  }
  found.mip = MipStatus{};
  const std::optional<Grid> grid = affordable_grid(problem);
  if (!grid) {
    return found;
  }
  const double typical_s = search.found() ? search.step_s() : std::max(problem.compute_s, 1e-6);
  const Program program(problem, *grid, typical_s);
  const LinearProgram::Result result = program.minimize(options);
  using Verdict = LinearProgram::Verdict;
  if (result.verdict != Verdict::optimal && result.verdict != Verdict::feasible) {
    return found;
  }
  // Cbc drops a branch that could gain less than the gap allowed, or than 1e-5 of its units.
  const double bound = std::min(result.bound, result.objective * (1 - options.gap)) - 1e-4;
  const double own_s = program.step_s(result.objective);
  found.lower_bound_s = std::max(*found.lower_bound_s, program.step_s(bound));
  found.mip = {result.verdict == Verdict::optimal,
               own_s > 0 ? std::max(1 - program.step_s(result.bound) / own_s, 0.0) : 0};
  search.start_from(program.selection(result.values), longest_gap_first(problem));
  search.improve(options.search_tries, *found.lower_bound_s * (1 + options.gap));
  if (search.found()) {
    found.plan = search.plan();
  }
  return found;
}

}  // namespace cowatt::placement
