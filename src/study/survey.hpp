#pragma once

#include <span>
#include <string>
#include <vector>

#include "device/gpu.hpp"
#include "study/options.hpp"

namespace cowatt {

/// The trials that a study makes whatever their results.
struct Survey {
  /// Each workload on the whole GPU, and on every partition that it has in a group.
  std::vector<Configuration> profile;
  /// Every pair under streams and at each split; or every group at the splits given.
  std::vector<Configuration> groups;
  /// Given splits that the driver does not offer, with what takes their place.
  std::vector<std::string> roundings;
};

/// Throws an input error for a given split that cannot be used.
[[nodiscard]] Survey design_survey(const GpuInfo& gpu, std::span<const std::string> workloads,
                                   const StudyOptions& options);

}  // namespace cowatt
