#pragma once

#include <string>

#include "tune/tune.hpp"

namespace cowatt {

[[nodiscard]] std::string tune_text(const tune::Result& result);
/// docs/tune.md lists the fields.
[[nodiscard]] std::string tune_json(const tune::Result& result);

/// Indented lines, with a final newline.
[[nodiscard]] std::string recipe_text(const tune::Recipe& recipe);

}  // namespace cowatt
