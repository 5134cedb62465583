#pragma once

#include <vector>

#include "core/configuration.hpp"
#include "device/gpu.hpp"

namespace cowatt {

/// Where each member of `configuration` runs on `gpu`. Throws a machine error if it cannot run
/// there, for lack of the mechanism or of such a split.
[[nodiscard]] std::vector<Placement> place(const Configuration& configuration, const GpuInfo& gpu);

/// `members`, sorted, under the settings that are in force on `gpu`.
[[nodiscard]] Configuration configure(const GpuInfo& gpu, Mechanism mechanism,
                                      std::vector<Member> members);

}  // namespace cowatt
