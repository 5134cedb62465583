#include "placement/best_response.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace cowatt::placement {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// One thing to do in a gap. A copy without the other is a write-back alone, or a clean move.
struct Option {
  double cost = kNever;
  std::size_t choice = kNone;
  /// Intervals, not wrapped.
  std::size_t out = kNone;
  std::size_t in = kNone;
};

class Responder {
 public:
  Responder(const Problem& problem, const Grid& grid, const Prices& prices)
      : problem_(problem), grid_(grid), size_(grid.size()), tiers_(problem.tiers()) {
    // Two steps side by side spare the loops a remainder.
    for (const std::vector<double>& row : prices.links) {
      std::vector<double>& twice = links_.emplace_back(row);
      twice.insert(twice.end(), row.begin(), row.end());
    }
    for (const std::vector<double>& row : prices.memory) {
      std::vector<double>& sums = memory_before_.emplace_back(1, 0.0);
      for (std::size_t i = 0; i < 2 * size_; ++i) {
        sums.push_back(sums.back() + row[i % size_]);
      }
    }
  }

  Response respond(const std::vector<Chain>& chains) {
    response_ = {};
    response_.usage.links.assign(2 * tiers_, std::vector<double>(size_));
    held_.assign(tiers_ + 1, std::vector<double>(2 * size_ + 1));
    for (const Chain& chain : chains) {
      choose(chain.begin, chain.end,
             problem_.machine.keeps_clean_copies && problem_.gaps[chain.begin].read_only);
    }
    for (std::vector<double>& held : held_) {
      std::partial_sum(held.begin(), held.end(), held.begin());
      std::vector<double>& bytes = response_.usage.memory.emplace_back(size_);
      for (std::size_t i = 0; i < size_; ++i) {
        bytes[i] = held[i] + held[i + size_];
      }
    }
    return std::move(response_);
  }

 private:
  struct Moves {
    Option dirty;
    Option clean;
    Option write_back;
  };

  /// The cheapest of each kind of move to tier `t`. A tensor that goes out in interval a and comes
  /// in in interval b is away at the instants from a up to, but not at, b.
  [[nodiscard]] Moves moves_to(std::size_t g, std::size_t t) const {
    const auto [begin, end] = grid_.spans[g];
    const Tier& tier = problem_.machine.tiers[t];
    const auto bytes = static_cast<double>(problem_.gaps[g].bytes);
    const double out_s = tier.out.copy_s(problem_.gaps[g].bytes);
    const double in_s = tier.in.copy_s(problem_.gaps[g].bytes);
    const std::vector<double>& saved = memory_before_[0];
    const double rent = bytes * (memory_before_[t + 1][end] - memory_before_[t + 1][begin]);
    Moves best;
    Option leave;
    for (std::size_t j = begin; j <= end; ++j) {
      const double fetch = rent + in_s * links_[2 * t + 1][j] - bytes * saved[j];
      if (leave.cost + fetch < best.dirty.cost) {
        best.dirty = {leave.cost + fetch, t, leave.out, j};
      }
      if (fetch + bytes * saved[begin] < best.clean.cost) {
        best.clean = {fetch + bytes * saved[begin], t, kNone, j};
      }
      const double write = out_s * links_[2 * t][j];
      if (write + bytes * saved[j] < leave.cost) {
        leave = {write + bytes * saved[j], t, j};
      }
      // This also stands for a move so brief that it is away at no instant.
      if (rent + write < best.write_back.cost) {
        best.write_back = {rent + write, t, j};
      }
    }
    return best;
  }

  [[nodiscard]] Option without_link(std::size_t g) const {
    const Gap& gap = problem_.gaps[g];
    if (gap.producer == kNone) {
      return {.cost = 0};
    }
    const auto [begin, end] = grid_.spans[g];
    double time_price = 1;
    for (const std::vector<double>& link : links_) {
      time_price -= link[end];
    }
    const double cost =
        problem_.trace.kernels[gap.producer].time_s * time_price -
        static_cast<double>(gap.bytes) * (memory_before_[0][end] - memory_before_[0][begin]);
    return cost < 0 ? Option{cost, tiers_} : Option{.cost = 0};
  }

  /// The state is the tier that has a copy, or `tiers_` for none.
  void choose(std::size_t begin, std::size_t end, bool read_only) {
    const std::size_t states = tiers_ + 1;
    steps_.assign((end - begin + 1) * states, {});
    for (std::size_t state = read_only ? 0 : tiers_; state < states; ++state) {
      steps_[state].total = 0;
    }
    for (std::size_t g = begin; g < end; ++g) {
      const Step* before = &steps_[(g - begin) * states];
      Step* after = &steps_[(g - begin + 1) * states];
      const auto offer = [&](std::size_t from, std::size_t to, const Option& option) {
        if (before[from].total + option.cost < after[to].total) {
          after[to] = {before[from].total + option.cost, from, option};
        }
      };
      const Option unlinked = without_link(g);
      for (std::size_t state = 0; state < states; ++state) {
        offer(state, state, unlinked);
      }
      const std::size_t cheapest = cheapest_state(before);
      for (std::size_t t = 0; t < tiers_; ++t) {
        const Moves moves = moves_to(g, t);
        offer(t, t, moves.clean);
        offer(cheapest, t, moves.write_back);
        offer(cheapest, t, moves.dirty);
      }
    }
    std::size_t state = cheapest_state(&steps_[(end - begin) * states]);
    const std::size_t done = response_.choices.size();
    response_.choices.resize(done + end - begin);
    for (std::size_t g = end; g-- > begin;) {
      const Step& step = steps_[(g - begin + 1) * states + state];
      take(g, step.option);
      const bool stays = step.option.choice < tiers_ && step.option.in == kNone;
      response_.choices[done + g - begin] = step.option.choice + (stays ? tiers_ + 1 : 0);
      state = step.from;
    }
  }

  void take(std::size_t g, const Option& option) {
    if (option.choice == kNone) {
      return;
    }
    const Gap& gap = problem_.gaps[g];
    const auto [begin, end] = grid_.spans[g];
    const auto hold = [&](std::size_t row, std::size_t from, std::size_t to) {
      const auto bytes = static_cast<double>(row == 0 ? -gap.bytes : gap.bytes);
      held_[row][from] += bytes;
      held_[row][to] -= bytes;
    };
    auto& busy_s = response_.usage.links;
    if (option.choice == tiers_) {
      hold(0, begin, end);
      const double time_s = problem_.trace.kernels[gap.producer].time_s;
      response_.rerun_s += time_s;
      for (std::vector<double>& link : busy_s) {
        link[end] -= time_s;
      }
      return;
    }
    const Tier& tier = problem_.machine.tiers[option.choice];

    hold(option.choice + 1, begin, end);
    if (option.out != kNone) {
      busy_s[2 * option.choice][option.out % size_] += tier.out.copy_s(gap.bytes);
    }
    if (option.in != kNone) {
      busy_s[2 * option.choice + 1][option.in % size_] += tier.in.copy_s(gap.bytes);
      hold(0, option.out == kNone ? begin : option.out, option.in);
    }
  }

  struct Step {
    double total = kNever;
    std::size_t from = 0;
    Option option;
  };

  /// Having no copy wins a tie.
  [[nodiscard]] std::size_t cheapest_state(const Step* steps) const {
    std::size_t best = tiers_;
    for (std::size_t t = 0; t < tiers_; ++t) {
      best = steps[t].total < steps[best].total ? t : best;
    }
    return best;
  }

  const Problem& problem_;
  const Grid& grid_;
  std::size_t size_;
  std::size_t tiers_;
  std::vector<std::vector<double>> links_;
  /// Running sums of the memory prices.
  std::vector<std::vector<double>> memory_before_;
  /// Differences from instant to instant: of the bytes on the GPU, then of those in each tier.
  std::vector<std::vector<double>> held_;

  std::vector<Step> steps_;
  Response response_;
};

}  // namespace

std::vector<Chain> chains_of(const Problem& problem) {
  std::vector<Chain> chains;
  for (std::size_t g = 0; g < problem.gaps.size(); ++g) {
    if (g > 0 && problem.machine.keeps_clean_copies && problem.gaps[g].previous == g - 1) {
      ++chains.back().end;
    } else {
      chains.push_back({g, g + 1});
    }
  }
  return chains;
}

double Response::cost(const Prices& prices) const { return rerun_s + worth(usage, prices); }

std::vector<Response> best_responses(const Problem& problem, const Grid& grid, const Prices& prices,
                                     std::span<const std::vector<Chain>> groups) {
  Responder responder(problem, grid, prices);
  std::vector<Response> responses;
  responses.reserve(groups.size());
  for (const std::vector<Chain>& chains : groups) {
    responses.push_back(responder.respond(chains));
  }
  return responses;
}

}  // namespace cowatt::placement
