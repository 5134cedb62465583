#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/configuration.hpp"
#include "device/gpu.hpp"

namespace cowatt {

/// `workloads` on green contexts that fill the GPU, with the split that the driver offers nearest
/// to the proportions `shares`. The workload at `remainder_holder` gets the SMs that belong to no
/// group. Empty if there are too few groups.
[[nodiscard]] std::optional<Configuration> on_green(const GpuInfo& gpu,
                                                    std::span<const std::string> workloads,
                                                    std::span<const double> shares,
                                                    std::size_t remainder_holder);

/// Every split that fills the GPU with `workloads` and gives each a whole group. Kernels that run
/// in clusters of blocks cannot use the remainder alone.
[[nodiscard]] std::vector<Configuration> all_splits(const GpuInfo& gpu,
                                                    std::span<const std::string> workloads);

/// Whether the driver offers the SM counts of `members` all at once.
[[nodiscard]] bool offered(std::span<const Member> members, const SmLayout& layout);

/// Whether no member of a green configuration is a whole group away from an equal share.
[[nodiscard]] bool is_even(const Configuration& configuration, const SmLayout& layout);

/// Members take groups from the first on, in order, and the holder of the remainder takes the
/// last. A member of a pair therefore has the very SMs of its solo trial at that size.
[[nodiscard]] std::vector<Placement> place_green(std::span<const Member> members,
                                                 const GpuInfo& gpu);

}  // namespace cowatt
