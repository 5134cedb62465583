#pragma once

#include <string>

#include "core/shell.hpp"

namespace cowatt {

/// For a process with a context of its own on `devices`, UUIDs with commas between them. The driver
/// gives such contexts the GPU in turns. It keeps the process away from any MPS daemon.
[[nodiscard]] Variables timeslice_variables(const std::string& devices);

}  // namespace cowatt
