#include "store/traces/operator_join.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>

namespace cowatt::traces {
namespace {

using Nodes = std::span<const ExecutionTrace::Node>;
/// From an operator to its node.
using Pairs = std::unordered_map<std::size_t, std::size_t>;

/// The trace's own roots are no calls.
bool is_call(const ExecutionTrace::Node& node, const Names& names) {
  return !names[node.name].starts_with("[pytorch|profiler|");
}

Pairs pair_by_id(Nodes nodes, const Names& names, const ProfilerTrace& profiler) {
  std::unordered_map<std::int64_t, std::size_t> by_id;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    by_id.emplace(nodes[i].record_id, i);
  }
  by_id.erase(0);
  Pairs pairs;
  for (std::size_t i = 0; i < profiler.operators.size(); ++i) {
    const ProfilerTrace::Operator& call = profiler.operators[i];
    const auto found = by_id.find(call.record_id);
    if (found != by_id.end() && names[nodes[found->second].name] == profiler.names[call.name]) {
      pairs.emplace(i, found->second);
      by_id.erase(found);
    }
  }
  return pairs;
}

/// Where in `text` the longest start of `pattern` occurs, and how long that is. Among equals it is
/// the middle one, since a profile's first steps are often warm-up. Linear, by the Z algorithm.
std::pair<std::size_t, std::size_t> longest_start(std::span<const std::uint32_t> pattern,
                                                  std::span<const std::uint32_t> text) {
  std::vector<std::size_t> own(pattern.size());
  std::vector<std::size_t> places;
  std::size_t longest = 1;
  const auto scan = [&](std::span<const std::uint32_t> row, std::size_t from, auto found) {
    for (std::size_t i = from, left = 0, right = 0; i < row.size(); ++i) {
      std::size_t length = i < right ? std::min(own[i - left], right - i) : 0;
      while (length < pattern.size() && i + length < row.size() &&
             row[i + length] == pattern[length]) {
        ++length;
      }
      if (i + length > right) {
        left = i;
        right = i + length;
      }
      found(i, length);
    }
  };
  scan(pattern, 1, [&](std::size_t i, std::size_t length) { own[i] = length; });
  scan(text, 0, [&](std::size_t i, std::size_t length) {
    if (length > longest) {
      longest = length;
      places.clear();
    }
    if (length == longest) {
      places.push_back(i);
    }
  });
  return places.empty() ? std::pair<std::size_t, std::size_t>()
                        : std::pair(places[places.size() / 2], longest);
}

/// Walks both rows from a common start, and after a difference skips as little as it can.
void pair_in_order(std::span<const std::size_t> thread, std::span<const std::uint32_t> wanted,
                   std::span<const std::uint32_t> offered, std::size_t from, Pairs& pairs) {
  constexpr std::size_t kMostSkipped = 32;
  const auto agree = [&](std::size_t i, std::size_t j) {
    return i < wanted.size() && j < offered.size() && wanted[i] == offered[j];
  };
  for (std::size_t i = 0, j = from; i < wanted.size() && j < offered.size(); ++i, ++j) {
    for (std::size_t skip = 1; skip <= kMostSkipped && !agree(i, j); ++skip) {
      if (agree(i + skip, j) && agree(i + skip + 1, j + 1)) {
        i += skip;
      } else if (agree(i, j + skip) && agree(i + 1, j + skip + 1)) {
        j += skip;
      }
    }
    if (agree(i, j)) {
      pairs.emplace(j, thread[i]);
    }
  }
}

Pairs pair_by_name(Nodes nodes, const Names& names, const ProfilerTrace& profiler) {
  constexpr std::size_t kMostThreads = 64;
  constexpr std::size_t kStarts = 3;
  std::vector<std::uint32_t> offered;
  offered.reserve(profiler.operators.size());
  for (const ProfilerTrace::Operator& call : profiler.operators) {
    offered.push_back(call.name);
  }
  std::map<std::int64_t, std::vector<std::size_t>> threads;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (is_call(nodes[i], names) &&
        (threads.size() < kMostThreads || threads.contains(nodes[i].thread))) {
      threads[nodes[i].thread].push_back(i);
    }
  }
  Pairs pairs;
  for (const auto& [id, thread] : threads) {
    std::vector<std::uint32_t> wanted;
    for (const std::size_t i : thread) {
      wanted.push_back(profiler.names.find(names[nodes[i].name]));
    }
    // The first calls may be annotations that only one of the files has.
    std::size_t best = 0;
    std::pair<std::size_t, std::size_t> run;
    for (std::size_t start = 0; start < std::min(kStarts, wanted.size()); ++start) {
      if (const auto other = longest_start(std::span(wanted).subspan(start), offered);
          other.second > run.second) {
        best = start;
        run = other;
      }
    }
    if (run.second > 0) {
      pair_in_order(std::span(thread).subspan(best), std::span(wanted).subspan(best), offered,
                    run.first, pairs);
    }
  }
  return pairs;
}

}  // namespace

Join join_operators(Nodes nodes, const Names& names, const ProfilerTrace& profiler) {
  Join join{.times = std::vector<std::optional<NodeTime>>(nodes.size())};
  join.match.wanted = static_cast<std::size_t>(
      std::ranges::count_if(nodes, [&](const auto& node) { return is_call(node, names); }));
  Pairs pairs = pair_by_id(nodes, names, profiler);
  if (2 * pairs.size() < join.match.wanted) {
    pairs = pair_by_name(nodes, names, profiler);
  }
  join.match.found = pairs.size();

  double first_us = std::numeric_limits<double>::infinity();
  double last_us = -first_us;
  for (const auto& [index, node] : pairs) {
    const ProfilerTrace::Operator& call = profiler.operators[index];
    join.times[node] = {.host_s = call.time_us / 1e6};
    first_us = std::min(first_us, call.start_us);
    last_us = std::max(last_us, call.start_us + call.time_us);
  }
  for (const ProfilerTrace::Work& work : profiler.work) {
    if (work.launch_us < first_us || work.launch_us > last_us) {
      continue;
    }
    ++join.match.launches;
    std::uint32_t owner = work.owner;
    while (owner != ProfilerTrace::kNoOperator && !pairs.contains(owner)) {
      owner = profiler.operators[owner].parent;
    }
    if (owner != ProfilerTrace::kNoOperator) {
      NodeTime& time = *join.times[pairs[owner]];
      time.gpu_s += work.time_us / 1e6;
      time.launches = true;
      ++join.match.joined;
    }
  }
  return join;
}

}  // namespace cowatt::traces
