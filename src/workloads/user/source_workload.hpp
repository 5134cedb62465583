#pragma once

#include <string>
#include <vector>

#include "workloads/user/toml_value.hpp"
#include "workloads/workload.hpp"

namespace cowatt {

/// The keys of a study file's entry for a .cu file.
[[nodiscard]] std::vector<std::string> source_keys();

/// The workload of such an entry, named after its kernel. Only `set_up` needs NVRTC or a GPU.
[[nodiscard]] Workload source_workload(const TomlValue& entry);

}  // namespace cowatt
