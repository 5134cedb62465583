#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/configuration.hpp"
#include "device/gpu.hpp"
#include "device/monitor.hpp"

namespace cowatt {

// Under MIG each member has an instance to itself. A configuration knows an instance by its SM
// count, so that it holds on any card with the same layout.

/// Every way to give `workloads` an instance each.
[[nodiscard]] std::vector<Configuration> on_instances(const GpuInfo& gpu,
                                                      std::span<const std::string> workloads,
                                                      std::span<const Device> instances);

/// The UUIDs of the instances for `members`, or nothing if there are none such. Among those with
/// equal SMs, the ones with the most memory are taken first.
[[nodiscard]] std::optional<std::vector<std::string>> place_mig(std::span<const Member> members,
                                                                std::vector<Device> instances);

}  // namespace cowatt
