#include <algorithm>
#include <utility>

#include "placement/local_ratio.hpp"
#include "placement/search.hpp"
#include "placement/solve.hpp"

namespace cowatt::placement {

Found solve_greedy(const Problem& problem, const SolveOptions& options) {
  // Short gaps get the fast tiers: they have the least time for their copies, and soon make way.
  std::vector<std::pair<std::size_t, std::size_t>> shortest_first;
  for (const std::size_t g : choose_by_local_ratio(problem)) {
    shortest_first.emplace_back(problem.gaps[g].next - problem.gaps[g].first, g);
  }
  std::sort(shortest_first.begin(), shortest_first.end());
  Selection selection(problem);
  for (const auto& [length, g] : shortest_first) {
    selection.evict(g);
  }
  Search search(problem, options.prefetch, options.seed);
  search.start_from(selection, longest_gap_first(problem));
  if (!search.found()) {
    // The tiers cannot hold that choice.
    search.start_from(Selection(problem), longest_gap_first(problem));
  }
  return {search.found() ? std::optional(search.plan()) : std::nullopt};
}

}  // namespace cowatt::placement
