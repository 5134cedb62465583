#pragma once

#include <string>
#include <string_view>

namespace cowatt {

/// `line` without the sequences that colour text and move a terminal's cursor.
[[nodiscard]] std::string without_escapes(std::string_view line);

}  // namespace cowatt
