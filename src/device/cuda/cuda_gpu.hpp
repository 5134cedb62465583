#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "device/gpu.hpp"
#include "device/open_gpu.hpp"

namespace cowatt::cuda {

[[nodiscard]] std::vector<VisibleGpu> visible_gpus();

/// The GPU at `index` among the visible ones, with the sensors that NVML has under its UUID.
[[nodiscard]] std::unique_ptr<Gpu> open(int index, std::optional<int> connections,
                                        double timeout_s);

}  // namespace cowatt::cuda
