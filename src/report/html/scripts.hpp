#pragma once

#include <set>
#include <string>
#include <string_view>

namespace cowatt::html {

/// The embedded file of that name (see web_files.hpp), which must exist.
[[nodiscard]] std::string_view web_file(std::string_view name);

/// The script elements that end a page whose figures use `charts`.
[[nodiscard]] std::string scripts_html(const std::set<std::string>& charts);

}  // namespace cowatt::html
