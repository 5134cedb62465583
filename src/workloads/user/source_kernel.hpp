#pragma once

#include <memory>
#include <vector>

#include "device/compute.hpp"
#include "device/kernel.hpp"
#include "workloads/user/argument.hpp"
#include "workloads/user/nvrtc.hpp"

namespace cowatt {

/// A launch of a user's kernel, as a study file describes it.
struct SourceLaunch {
  /// Its first kernel is the workload. A second is the reference, and is launched alike.
  Compilation compilation;
  LaunchShape shape;
  std::vector<Argument> arguments;
};

/// Compiles the kernel, fills its buffers, runs it once on the whole GPU and checks the result.
[[nodiscard]] std::unique_ptr<Kernel> set_up_source_kernel(Compute& compute,
                                                           const SourceLaunch& launch);

}  // namespace cowatt
