#include "sharing/mps.hpp"

#include <fmt/core.h>

#include <cmath>

#include "device/monitor.hpp"

namespace cowatt {

Variables mps_variables(const std::filesystem::path& pipe_folder, const std::string& uuid,
                        const MpsClient& client) {
  Variables variables{{"CUDA_VISIBLE_DEVICES", uuid},
                      {kMpsPipeVariable, pipe_folder.string()},
                      {kMpsShareVariable, std::nullopt}};
  if (client.share_pct) {
    variables[kMpsShareVariable] = std::to_string(*client.share_pct);
  }
  if (client.memory_limit_bytes) {
    variables["CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"] =
        fmt::format("0={:.0f}M", std::ceil(*client.memory_limit_bytes / 0x1p20));
  }
  if (client.low_priority) {
    variables["CUDA_MPS_CLIENT_PRIORITY"] = "1";
  }
  return variables;
}

}  // namespace cowatt
