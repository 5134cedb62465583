#include "placement/grid.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace cowatt::placement {

Grid::Grid(const Problem& problem, std::vector<std::size_t> kernels)
    : marks(std::move(kernels)), base_s(2 * marks.size()) {
  const std::size_t count = problem.kernels();
  // Per kernel, the first mark that is not before it.
  std::vector<std::size_t> next_mark;
  for (std::size_t k = 0, mark = 0; k < count; ++k) {
    next_mark.push_back(mark);
    const bool marked = marks[mark] == k;
    base_s[2 * mark + (marked ? 1 : 0)] += problem.trace.kernels[k].time_s;
    mark += marked ? 1 : 0;
  }
  spans.reserve(problem.gaps.size());
  for (const Gap& gap : problem.gaps) {
    spans.push_back({2 * next_mark[gap.first],
                     2 * next_mark[gap.next % count] + (gap.next < count ? 0 : size())});
  }
}

std::vector<std::size_t> choose_marks(const Problem& problem,
                                      std::span<const Bottleneck> bottlenecks, std::size_t most) {
  const std::size_t count = problem.kernels();
  if (count <= most) {
    std::vector<std::size_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::set<std::size_t> marks{0, count - 1};
  std::vector<std::pair<double, std::size_t>> worst_first;
  worst_first.reserve(bottlenecks.size());
  for (std::size_t i = 0; i < bottlenecks.size(); ++i) {
    worst_first.emplace_back(-bottlenecks[i].stall_s, i);
  }
  std::sort(worst_first.begin(), worst_first.end());
  for (const auto& [stall_s, i] : worst_first) {
    if (marks.size() < most * 2 / 3) {
      marks.insert(
          {bottlenecks[i].before, bottlenecks[i].after == kNone ? 0 : bottlenecks[i].after});
    }
  }
  const std::size_t stretches = std::max<std::size_t>(most / 3, 1);
  for (std::size_t i = 0; i < stretches; ++i) {
    const auto begin = problem.live.begin();
    const auto tightest =
        std::max_element(begin + static_cast<std::ptrdiff_t>(i * count / stretches),
                         begin + static_cast<std::ptrdiff_t>((i + 1) * count / stretches));
    if (*tightest > problem.machine.capacity_bytes) {
      marks.insert(static_cast<std::size_t>(tightest - begin));
    }
  }
  return {marks.begin(), marks.end()};
}

}  // namespace cowatt::placement
