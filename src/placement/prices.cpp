#include "placement/prices.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace cowatt::placement {
namespace {

constexpr std::size_t kMostMarks = 48;

using Rows = std::vector<std::vector<double>>;

}  // namespace

Prices prices_of(const Problem& problem, std::span<const Bottleneck> bottlenecks) {
  Prices prices{.marks = choose_marks(problem, bottlenecks, kMostMarks)};
  const std::vector<std::size_t>& marks = prices.marks;
  prices.memory.assign(problem.tiers() + 1, std::vector<double>(2 * marks.size()));
  prices.links.assign(2 * problem.tiers(), std::vector<double>(2 * marks.size()));
  const auto mark_of = [&](std::size_t kernel) {
    const auto found = std::lower_bound(marks.begin(), marks.end(), kernel);
    return found != marks.end() && *found == kernel
               ? static_cast<std::size_t>(found - marks.begin())
               : kNone;
  };
  for (const Bottleneck& bottleneck : bottlenecks) {
    const std::size_t after = mark_of(bottleneck.after);
    const std::size_t before = mark_of(bottleneck.before);
    if (before == kNone || (after == kNone && bottleneck.after != kNone)) {
      continue;
    }
    const bool inward = bottleneck.direction == Direction::in;
    const auto rate = [&](std::size_t t) {
      return (inward ? problem.machine.tiers[t].in : problem.machine.tiers[t].out).bytes_per_s;
    };
    double pooled = 0;
    for (std::size_t i = bottleneck.full_tiers; i < problem.tiers(); ++i) {
      pooled += rate(problem.fastest_first[i]);
    }
    const std::size_t tight = inward ? 2 * after + 1 : 2 * before;
    prices.memory[0][tight] += 1 / pooled;
    for (std::size_t i = 0; i < problem.tiers(); ++i) {
      const std::size_t t = problem.fastest_first[i];
      if (i < bottleneck.full_tiers) {
        prices.memory[t + 1][tight] += 1 / pooled;
        continue;
      }
      for (std::size_t j = after == kNone ? 0 : 2 * after + 2; j <= 2 * before; ++j) {
        prices.links[2 * t + (inward ? 1 : 0)][j] = rate(t) / pooled;
      }
    }
  }
  return prices;
}

bool apply_to(const Prices& prices, const Problem& problem) {
  const auto shaped = [](const Rows& rows, std::size_t count, std::size_t length) {
    return rows.size() == count && std::ranges::all_of(rows, [&](const std::vector<double>& row) {
             return row.size() == length && std::ranges::all_of(row, [](double price) {
                      return price >= 0 && price < 1e9;
                    });
           });
  };
  const std::vector<std::size_t>& marks = prices.marks;
  return !marks.empty() && marks.front() == 0 && marks.back() + 1 == problem.kernels() &&
         std::ranges::adjacent_find(marks, std::greater_equal<>()) == marks.end() &&
         shaped(prices.memory, problem.tiers() + 1, 2 * marks.size()) &&
         shaped(prices.links, 2 * problem.tiers(), 2 * marks.size());
}

double worth(const Prices& amounts, const Prices& prices) {
  double sum = 0;
  for (const auto part : {&Prices::memory, &Prices::links}) {
    for (std::size_t row = 0; row < (prices.*part).size(); ++row) {
      const std::vector<double>& price = (prices.*part)[row];
      sum = std::inner_product(price.begin(), price.end(), (amounts.*part)[row].begin(), sum);
    }
  }
  return sum;
}

}  // namespace cowatt::placement
