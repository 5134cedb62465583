#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/configuration.hpp"
#include "device/gpu.hpp"

namespace cowatt {

/// `workload` alone on the whole GPU.
[[nodiscard]] Configuration alone(const GpuInfo& gpu, const std::string& workload);

/// `member` alone on the SMs that it has in a group.
[[nodiscard]] Configuration alone(const GpuInfo& gpu, const Member& member);

/// A plain stream for the whole GPU, a green context for a part of it.
[[nodiscard]] std::vector<Placement> place_solo(std::span<const Member> members,
                                                const GpuInfo& gpu);

}  // namespace cowatt
