#include "core/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/text_file.hpp"

namespace cowatt {

void validate(const Trace& trace) {
  if (trace.kernels.empty()) {
    throw Error(Fault::input, "the trace has no kernels", "record at least one whole step");
  }
  std::int64_t total = 0;
  for (const Trace::Tensor& tensor : trace.tensors) {
    if (tensor.bytes < 0 || tensor.bytes > Trace::kMostBytes - total) {
      throw Error(Fault::input,
                  fmt::format("tensor '{}' has {} bytes", excerpt(tensor.id), tensor.bytes),
                  "give sizes that are not negative and add up to 2^60 bytes at most");
    }
    total += tensor.bytes;
  }
  for (std::size_t k = 0; k < trace.kernels.size(); ++k) {
    const Trace::Kernel& kernel = trace.kernels[k];
    if (!(kernel.time_s >= 0) || kernel.time_s > Trace::kLongestKernelS) {
      throw Error(
          Fault::input,
          fmt::format("kernel {} ('{}') takes {} s", k, excerpt(kernel.name), kernel.time_s),
          "give a time from 0 to 10^9 s");
    }
    const auto unknown = [&](std::size_t tensor) { return tensor >= trace.tensors.size(); };
    if (std::ranges::any_of(kernel.reads, unknown) || std::ranges::any_of(kernel.writes, unknown)) {
      throw Error(Fault::input,
                  fmt::format("kernel {} ('{}') uses an unknown tensor", k, excerpt(kernel.name)),
                  "list every tensor in the trace");
    }
  }
}

std::vector<std::size_t> tensors_of(const Trace::Kernel& kernel) {
  std::vector<std::size_t> tensors = kernel.reads;
  tensors.insert(tensors.end(), kernel.writes.begin(), kernel.writes.end());
  std::sort(tensors.begin(), tensors.end());
  tensors.erase(std::unique(tensors.begin(), tensors.end()), tensors.end());
  return tensors;
}

std::vector<std::int64_t> live_bytes(const Trace& trace) {
  const std::size_t count = trace.kernels.size();
  std::vector<std::size_t> first(trace.tensors.size(), count);
  std::vector<std::size_t> end(trace.tensors.size(), count);
  for (std::size_t k = 0; k < count; ++k) {
    for (const auto* list : {&trace.kernels[k].reads, &trace.kernels[k].writes}) {
      for (const std::size_t tensor : *list) {
        first[tensor] = std::min(first[tensor], k);
        end[tensor] = k + 1;
      }
    }
  }
  std::vector<std::int64_t> live(count + 1);
  for (std::size_t i = 0; i < trace.tensors.size(); ++i) {
    const Trace::Tensor& tensor = trace.tensors[i];
    live[tensor.persistent ? 0 : first[i]] += tensor.bytes;
    live[tensor.persistent ? count : end[i]] -= tensor.bytes;
  }
  live.pop_back();
  std::partial_sum(live.begin(), live.end(), live.begin());
  return live;
}

std::int64_t peak_bytes(const Trace& trace) {
  const std::vector<std::int64_t> live = live_bytes(trace);
  return live.empty() ? 0 : std::ranges::max(live);
}

double compute_s(const Trace& trace) {
  double total = 0;
  for (const Trace::Kernel& kernel : trace.kernels) {
    total += kernel.time_s;
  }
  return total;
}

}  // namespace cowatt
