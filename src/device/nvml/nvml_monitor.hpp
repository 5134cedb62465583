#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/monitor.hpp"
#include "device/open_gpu.hpp"

namespace cowatt::nvml {

/// The cards behind `visible`, in its order, and then any others in MIG mode. CUDA shows a process
/// one instance only, so a card in MIG mode comes with all that CUDA_VISIBLE_DEVICES allows.
[[nodiscard]] std::vector<CardInfo> list_cards(std::span<const VisibleGpu> visible);

[[nodiscard]] std::unique_ptr<Monitor> open_monitor(CardInfo card);

}  // namespace cowatt::nvml
