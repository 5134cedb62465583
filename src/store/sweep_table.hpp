#pragma once

#include <string>
#include <string_view>

#include "store/foreign_file.hpp"

namespace cowatt {

/// Reads a table with one solo trial a row, whose columns `format.map` names. A row without a
/// result becomes a failed trial. `name` stands for the file in messages.
[[nodiscard]] ImportedFile parse_sweep(const std::string& name, std::string_view text,
                                       const ImportFormat& format);

}  // namespace cowatt
