#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/shell.hpp"

namespace cowatt {

inline constexpr const char* kMpsShareVariable = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";

struct MpsClient {
  /// A cap on its SMs. Some values make cuBLAS return wrong results: use only those that have
  /// passed the canary.
  std::optional<int> share_pct;
  /// Allocations beyond it fail, CUDA's own included.
  std::optional<double> memory_limit_bytes;
  bool low_priority = false;
};

/// For a client of the daemon in `pipe_folder`, on the GPU `uuid`. A share that this process has
/// inherited is not passed on.
[[nodiscard]] Variables mps_variables(const std::filesystem::path& pipe_folder,
                                      const std::string& uuid, const MpsClient& client);

}  // namespace cowatt
