#pragma once

#include "workloads/user/toml_value.hpp"
#include "workloads/workload.hpp"

namespace cowatt {

/// How a command's `parameters` begin, by which a stored trial shows that it is one.
inline constexpr std::string_view kCommandParameter = "command=";

/// Named after its line. Its source is its folder, its variables, and the programs, scripts and
/// settings files that the line names. Throws an input error for an empty line, a bad pattern or a
/// missing folder.
[[nodiscard]] Workload command_workload(Command command);

/// The same for an entry of the study file `file`, in whose folder it runs by default.
[[nodiscard]] Workload command_workload(const TomlValue& entry, const std::filesystem::path& file);

}  // namespace cowatt
