#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "placement/bottlenecks.hpp"

namespace cowatt::placement {

/// The coarse clock of the relaxations: memory is watched as a few kernels, the marks, start and
/// end. (Within a kernel one tensor can leave and another take its room.) Interval 2i runs from the
/// end of the mark before mark i to its start, and interval 2i + 1 is the mark itself. Instant j
/// ends interval j. Indices past the last lie in the next step.
struct Grid {
  /// The instants that lie in a gap. Its copies can use the intervals from `begin` through `end`.
  struct Span {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  /// `kernels` ascend, and include the first and the last.
  Grid(const Problem& problem, std::vector<std::size_t> kernels);

  /// Of intervals, and of instants, in a step.
  [[nodiscard]] std::size_t size() const { return base_s.size(); }

  std::vector<std::size_t> marks;
  /// Per interval, its length if nothing stalls.
  std::vector<double> base_s;
  /// Per gap.
  std::vector<Span> spans;
};

/// At most about `most` marks: every kernel if they are few, and otherwise the ends of the worst
/// bottlenecks and the tightest kernel of each stretch of the step.
[[nodiscard]] std::vector<std::size_t> choose_marks(const Problem& problem,
                                                    std::span<const Bottleneck> bottlenecks,
                                                    std::size_t most);

}  // namespace cowatt::placement
