#pragma once

#include <span>

#include "core/error.hpp"
#include "device/gpu.hpp"
#include "workloads/workload.hpp"

/// A rig keeps every kernel's data in GPU memory for as long as it lives.
namespace cowatt {

/// Throws if the footprint that one of `workloads` declares exceeds the memory of `gpu`, or, where
/// they are all loaded `at_once`, if their sum does.
void check_footprints(const GpuInfo& gpu, std::span<const Workload> workloads, bool at_once);

/// `error`, from setting a workload up. If it tells of a lack of memory, the result adds that
/// `loaded` others hold `loaded_bytes` of it, and has the remedy for that.
[[nodiscard]] Error explain_lack_of_memory(const Error& error, const GpuInfo& gpu,
                                           std::size_t loaded, double loaded_bytes);

}  // namespace cowatt
