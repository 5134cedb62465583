#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/configuration.hpp"
#include "device/gpu.hpp"

namespace cowatt {

/// `workloads` on one stream each, all over the whole GPU. The one named `favoured`, if any, gets a
/// higher priority.
[[nodiscard]] Configuration on_streams(const GpuInfo& gpu, std::span<const std::string> workloads,
                                       const std::string& favoured = {});

[[nodiscard]] std::vector<Placement> place_streams(std::span<const Member> members,
                                                   const GpuInfo& gpu);

}  // namespace cowatt
