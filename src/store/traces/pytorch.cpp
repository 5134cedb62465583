#include "store/traces/pytorch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/error.hpp"
#include "core/text_file.hpp"

namespace cowatt::traces {
namespace {

using Node = ExecutionTrace::Node;
using View = ExecutionTrace::View;
using Nodes = std::span<const Node>;

/// For kernels that no profile timed.
constexpr double kAssumedBytesPerS = 1e12;
constexpr double kAssumedLaunchS = 5e-6;

/// Operators that make or change a tensor without touching its bytes.
constexpr std::array<std::string_view, 17> kBookkeeping{"empty",
                                                        "empty_like",
                                                        "empty_strided",
                                                        "empty_permuted",
                                                        "new_empty",
                                                        "new_empty_strided",
                                                        "resize_",
                                                        "resize_as_",
                                                        "set_",
                                                        "detach_",
                                                        "t_",
                                                        "transpose_",
                                                        "record_stream",
                                                        "as_strided_",
                                                        "squeeze_",
                                                        "unsqueeze_",
                                                        "requires_grad_"};

/// Operators that give the same result each time and change nothing else.
constexpr std::array<std::string_view, 33> kRepeatable{
    "add",        "sub",         "mul",        "div",         "neg",        "pow",     "exp",
    "sqrt",       "rsqrt",       "relu",       "gelu",        "silu",       "sigmoid", "tanh",
    "softmax",    "log_softmax", "layer_norm", "rms_norm",    "group_norm", "linear",  "addmm",
    "mm",         "bmm",         "matmul",     "conv1d",      "conv2d",     "conv3d",  "cat",
    "max_pool2d", "avg_pool2d",  "embedding",  "convolution", "contiguous"};

bool is_among(std::string_view name, std::span<const std::string_view> list) {
  return name.starts_with("aten::") && std::ranges::find(list, name.substr(6)) != list.end();
}

/// The last step that is not a stub, if the profiler marked steps.
Nodes last_step(const ExecutionTrace& execution, Imported& result) {
  const Nodes all = execution.nodes;
  std::vector<Nodes> steps;
  for (std::size_t i = all.size(), end = all.size(); i-- > 0;) {
    if (execution.names[all[i].name].starts_with("ProfilerStep#")) {
      steps.push_back(all.subspan(i, std::exchange(end, i) - i));
    }
  }
  // What comes before the first mark is a step that began before the trace did.
  steps.push_back(steps.empty() ? all : Nodes(all.data(), steps.back().data()));
  const std::size_t longest = std::ranges::max(steps, {}, &Nodes::size).size();
  std::erase_if(steps, [&](Nodes step) { return 2 * step.size() < longest; });
  if (steps.size() > 1) {
    result.notes.push_back(fmt::format("the trace has {} steps; using the last", steps.size()));
  }
  return steps.front();
}

std::uint32_t busiest_device(Nodes nodes, const Names& names, Imported& result) {
  std::map<std::uint32_t, double> bytes;
  for (const Node& node : nodes) {
    for (const View& view : node.views) {
      bytes[view.device] += static_cast<double>(view.extent_bytes);
    }
  }
  if (bytes.empty()) {
    throw Error(Fault::input, "the execution trace has no tensors",
                "record a whole step, with the observer started before it");
  }
  if (bytes.size() > 1) {
    bytes.erase(names.find("cpu"));
  }
  const std::uint32_t device =
      std::ranges::max_element(bytes, {}, [](const auto& entry) { return entry.second; })->first;
  if (names[device] == "cpu") {
    result.notes.emplace_back("no tensor is on a GPU; placing those on the CPU, with its times");
  } else if (bytes.size() > 1) {
    result.notes.push_back(fmt::format("the trace has {} devices; using the busiest, {}",
                                       bytes.size(), excerpt(names[device])));
  }
  return device;
}

/// Each outermost operator with the calls inside it, and each call outside all operators alone.
std::vector<std::vector<std::size_t>> group_calls(Nodes nodes) {
  std::vector<std::vector<std::size_t>> groups;
  std::unordered_map<std::int64_t, std::size_t> group_of;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto outer = group_of.find(nodes[i].parent);
    const bool inside = outer != group_of.end();
    const std::size_t group = inside ? outer->second : groups.size();
    (inside ? groups[group] : groups.emplace_back()).push_back(i);
    if (inside || nodes[i].is_operator) {
      group_of.emplace(nodes[i].id, group);
    }
  }
  return groups;
}

/// Follows storages through the step, and makes tensors of them.
class TensorTracker {
 public:
  TensorTracker(Nodes nodes, const Names& names, std::uint32_t device)
      : nodes_(nodes), names_(names), device_(device) {}

  /// What a group of calls reads and writes.
  Trace::Kernel access(std::span<const std::size_t> group) {
    // A storage that a call returns and the outermost did not get is new, even at an old address.
    std::set<std::int64_t> given;
    std::set<std::int64_t> made;
    each_view(group.first(1), [&](const Node&, const View& view) {
      if (!view.output) {
        given.insert(view.storage);
      }
    });
    each_view(group, [&](const Node& node, const View& view) {
      const bool is_new =
          view.output && !given.contains(view.storage) && !takes(node, view.storage);
      if (is_new && made.insert(view.storage).second) {
        start_tensor(view.storage, false);
      }
    });
    each_view(group, [&](const Node& node, const View& view) {
      if (!current_.contains(view.storage)) {
        start_tensor(view.storage, true);
      }
      // An expanded view counts more elements than its storage holds.
      if (view.output && names_[node.name] == "aten::expand" &&
          view.elements > node.views.front().elements) {
        expanded_.emplace(current_[view.storage], view.elements);
      }
    });

    std::set<std::size_t> reads;
    std::set<std::size_t> writes;
    each_view(group, [&](const Node& node, const View& view) {
      const std::size_t tensor = current_[view.storage];
      const bool is_new = made.contains(view.storage);
      if ((is_new || tensors[tensor].persistent) && !expanded_.contains({tensor, view.elements})) {
        tensors[tensor].bytes = std::max(tensors[tensor].bytes, view.extent_bytes);
      }
      const bool trusted = node.is_operator || &node == &nodes_[group.front()];
      if (is_new || (view.written && trusted && !is_among(names_[node.name], kBookkeeping))) {
        writes.insert(tensor);
      }
      if (!is_new) {
        reads.insert(tensor);
      }
    });
    return {.reads = {reads.begin(), reads.end()}, .writes = {writes.begin(), writes.end()}};
  }

  std::vector<Trace::Tensor> tensors;

 private:
  template <typename Visit>
  void each_view(std::span<const std::size_t> group, Visit visit) const {
    for (const std::size_t i : group) {
      for (const View& view : nodes_[i].views) {
        if (view.device == device_) {
          visit(nodes_[i], view);
        }
      }
    }
  }

  static bool takes(const Node& node, std::int64_t storage) {
    return std::ranges::any_of(
        node.views, [&](const View& view) { return !view.output && view.storage == storage; });
  }

  /// One that the step did not make was there before it.
  void start_tensor(std::int64_t storage, bool persistent) {
    current_[storage] = tensors.size();
    tensors.push_back({fmt::format("t{}", tensors.size()), 0, persistent});
  }

  Nodes nodes_;
  const Names& names_;
  std::uint32_t device_;
  std::unordered_map<std::int64_t, std::size_t> current_;
  /// Tensor and elements.
  std::set<std::pair<std::size_t, std::int64_t>> expanded_;
};

/// Leaves out what was made and never used, such as the result of a lone `empty`.
void drop_unused_tensors(Trace& trace) {
  std::vector<std::size_t> index(trace.tensors.size());
  for (const Trace::Kernel& kernel : trace.kernels) {
    for (const std::size_t tensor : tensors_of(kernel)) {
      index[tensor] = 1;
    }
  }
  std::vector<Trace::Tensor> kept;
  for (std::size_t i = 0; i < index.size(); ++i) {
    if (std::exchange(index[i], kept.size()) == 1 || trace.tensors[i].persistent) {
      kept.push_back(std::move(trace.tensors[i]));
    }
  }
  trace.tensors = std::move(kept);
  for (Trace::Kernel& kernel : trace.kernels) {
    for (auto* list : {&kernel.reads, &kernel.writes}) {
      std::ranges::transform(*list, list->begin(), [&](std::size_t i) { return index[i]; });
    }
  }
}

Join join_or_refuse(Nodes nodes, const Names& names, const ProfilerTrace& profiler, bool on_cpu) {
  Join join = join_operators(nodes, names, profiler);
  if (2 * join.match.found < join.match.wanted) {
    throw Error(Fault::input,
                fmt::format("only {} of its {} calls are in the profile", join.match.found,
                            join.match.wanted),
                "give the two traces of one run, with CPU activity recorded");
  }
  if (!on_cpu && join.match.joined == 0) {
    throw Error(Fault::input, "the profile has no GPU work for its operators",
                "add ProfilerActivity.CUDA to the profiler's activities");
  }
  return join;
}

}  // namespace

Imported import_pytorch(const ExecutionTrace& execution, const ProfilerTrace* profiler) {
  Imported result{.format = "pytorch", .times = profiler == nullptr ? "predicted" : "measured"};
  const Names& names = execution.names;
  const Nodes nodes = last_step(execution, result);
  const std::uint32_t device = busiest_device(nodes, names, result);
  const bool on_cpu = names[device] == "cpu";
  Join join{.times = std::vector<std::optional<NodeTime>>(nodes.size())};
  if (profiler != nullptr) {
    join = join_or_refuse(nodes, names, *profiler, on_cpu);
    result.match = join.match;
  }

  TensorTracker tracker(nodes, names, device);
  Trace trace;
  std::vector<std::size_t> untimed;
  for (const std::vector<std::size_t>& group : group_calls(nodes)) {
    const Node& node = nodes[group.front()];
    const std::string& name = names[node.name];
    std::optional<NodeTime> time = join.times[group.front()];
    for (const std::size_t i : std::span(group).subspan(1)) {
      if (time && join.times[i]) {
        time->gpu_s += join.times[i]->gpu_s;
        time->launches = time->launches || join.times[i]->launches;
      }
    }
    const bool launches = time && time->launches;
    if (!node.is_operator && !node.is_triton && !name.starts_with("nccl:") && !launches) {
      continue;
    }
    Trace::Kernel kernel = tracker.access(group);
    if (time && !on_cpu ? !launches : kernel.writes.empty() || is_among(name, kBookkeeping)) {
      continue;
    }
    kernel.name = name;
    kernel.recomputable = is_among(name, kRepeatable) && !kernel.reads.empty();
    if (time) {
      kernel.time_s = on_cpu ? time->host_s : time->gpu_s;
    } else {
      untimed.push_back(trace.kernels.size());
    }
    trace.kernels.push_back(std::move(kernel));
  }
  trace.tensors = std::move(tracker.tensors);
  for (const std::size_t k : untimed) {
    Trace::Kernel& kernel = trace.kernels[k];
    kernel.time_s = kAssumedLaunchS;
    for (const std::size_t tensor : tensors_of(kernel)) {
      kernel.time_s += static_cast<double>(trace.tensors[tensor].bytes) / kAssumedBytesPerS;
    }
  }
  if (!untimed.empty()) {
    result.notes.push_back(fmt::format(
        "{} of {} kernel times are predicted, as 5 us and their bytes at 1 TB/s, because {}",
        untimed.size(), trace.kernels.size(),
        profiler == nullptr ? "no torch.profiler trace was given" : "the profile lacks them"));
  }
  drop_unused_tensors(trace);
  validate(trace);
  if (std::ranges::all_of(trace.kernels, [](const auto& one) { return tensors_of(one).empty(); })) {
    throw Error(Fault::input, "none of its kernels reads or writes a tensor",
                "record a whole step, with the observer started before it");
  }
  result.trace = std::move(trace);
  return result;
}

}  // namespace cowatt::traces
