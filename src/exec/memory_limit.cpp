#include "exec/memory_limit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "core/text.hpp"
#include "core/units.hpp"

namespace cowatt {
namespace {

double footprint(const Workload& workload) { return workload.demand.memory_bytes; }

/// A user's library gives only text: the CUDA error's name or description, or cuBLAS's status.
bool tells_of_memory(const Error& error) {
  std::string text = lower(error.what());
  std::ranges::replace(text, '_', ' ');
  return std::ranges::any_of(
      std::initializer_list<const char*>{"out of memory", "errormemoryallocation", "alloc failed"},
      [&](const char* sign) { return text.find(sign) != std::string::npos; });
}

}  // namespace

void check_footprints(const GpuInfo& gpu, std::span<const Workload> workloads, bool at_once) {
  if (gpu.memory_bytes <= 0 || workloads.empty()) {
    return;
  }
  const Workload& largest = *std::ranges::max_element(workloads, {}, footprint);
  if (footprint(largest) > gpu.memory_bytes) {
    throw Error(Fault::machine,
                fmt::format("'{}' needs {} of GPU memory, and {} has {}", printable(largest.name),
                            size_text(footprint(largest)), gpu.name, size_text(gpu.memory_bytes)),
                "give it a smaller size, leave it out, or choose a larger --device");
  }
  double bytes = 0;
  for (const Workload& workload : workloads) {
    bytes += footprint(workload);
  }
  if (at_once && bytes > gpu.memory_bytes) {
    throw Error(
        Fault::machine,
        fmt::format("a study keeps all its workloads in GPU memory at once; these need {}, "
                    "and {} has {}",
                    size_text(bytes), gpu.name, size_text(gpu.memory_bytes)),
        fmt::format("study fewer at a time, or at smaller sizes; the largest is '{}', at {}",
                    printable(largest.name), size_text(footprint(largest))));
  }
}

Error explain_lack_of_memory(const Error& error, const GpuInfo& gpu, std::size_t loaded,
                             double loaded_bytes) {
  if (!tells_of_memory(error)) {
    return error;
  }
  std::string cause = fmt::format("{}; too little is free of the GPU's {}", error.what(),
                                  size_text(gpu.memory_bytes));
  if (loaded > 0) {
    cause += fmt::format(", in which a study keeps all its workloads at once ({} so far, of {})",
                         loaded, size_text(loaded_bytes));
  }
  return {Fault::machine, cause,
          fmt::format("{}, or free the memory that other processes hold",
                      loaded > 0 ? "study fewer workloads at a time or at smaller sizes"
                                 : "give it a smaller size")};
}

}  // namespace cowatt
