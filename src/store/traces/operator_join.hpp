#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "store/traces/execution_trace.hpp"
#include "store/traces/profiler_trace.hpp"

namespace cowatt::traces {

/// How well a profile fits a trace.
struct Match {
  /// The trace's operators or kernels, and those found in the profile.
  std::size_t wanted = 0;
  std::size_t found = 0;
  /// The GPU's kernels, copies and fills launched meanwhile, and those traced to an operator.
  std::size_t launches = 0;
  std::size_t joined = 0;
};

struct NodeTime {
  /// Of the call on the host, and of the GPU work that it launched itself.
  double host_s = 0;
  double gpu_s = 0;
  bool launches = false;
};

struct Join {
  /// Per node; nothing for one that the profile lacks.
  std::vector<std::optional<NodeTime>> times;
  Match match;
};

/// Pairs `nodes` with the profiler's operators: by record function id, or in older traces, which
/// lack it, by the order of names on each thread.
[[nodiscard]] Join join_operators(std::span<const ExecutionTrace::Node> nodes, const Names& names,
                                  const ProfilerTrace& profiler);

}  // namespace cowatt::traces
