#pragma once

#include <filesystem>
#include <string>

namespace cowatt {

/// Makes an empty folder that only this user can enter, in TMPDIR or /tmp. Its path is short enough
/// to hold sockets. The caller removes it.
[[nodiscard]] std::filesystem::path make_temporary_folder(const std::string& prefix);

}  // namespace cowatt
