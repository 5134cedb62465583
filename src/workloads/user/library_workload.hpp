#pragma once

#include <filesystem>
#include <string>

#include "workloads/workload.hpp"

namespace cowatt {

/// The workload in a shared library that implements cowatt/workload.h. This loads the library and
/// asks it to describe itself, which needs no GPU. Throws an input error if either fails.
[[nodiscard]] Workload library_workload(const std::filesystem::path& file,
                                        const std::string& options = "");

}  // namespace cowatt
