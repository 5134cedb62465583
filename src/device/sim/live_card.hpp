#pragma once

#include <memory>

#include "device/monitor.hpp"

namespace cowatt::sim {

/// The variable that names a simulated card's folder. A process loads the card by writing a file
/// there that is named after its pid and holds, say, "sm=30 dram=10 memory=4GiB": percent of the
/// SMs' time and of DRAM's bandwidth, and a size. The load lasts until the process ends or rewrites
/// the file. It slows nobody, and no allocation fails.
inline constexpr const char* kFolderVariable = "COWATT_SIM_GPU";

/// A simulated card in real time, for processes that really run. Card 0 uses the folder in
/// `kFolderVariable` if that is set, so that several programs can see one card. It is also a
/// `ClockControl`, whose settings change its power only.
[[nodiscard]] std::unique_ptr<Monitor> open_live_card(int index);

}  // namespace cowatt::sim
