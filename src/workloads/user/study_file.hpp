#pragma once

#include <filesystem>
#include <vector>

#include "workloads/workload.hpp"

namespace cowatt {

/// The `[[workload]]` entries of a TOML file, in order: built-ins, .cu files, libraries and
/// commands. It needs neither a GPU nor NVRTC. A mistake is an input error that begins with the
/// file and line, here or, if only the compiler can find it, from the workload's `set_up`.
[[nodiscard]] std::vector<Workload> read_study_file(const std::filesystem::path& file);

/// What one argument of `study` names: a built-in, a shared library, or a study file's entries.
[[nodiscard]] std::vector<Workload> workloads_named(const std::string& argument);

}  // namespace cowatt
