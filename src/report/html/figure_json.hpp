#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "report/html/page.hpp"

namespace cowatt::html {

/// `[{id, title, origin, rows: [{COLUMN: value}]}]`, for `--json`.
[[nodiscard]] nlohmann::ordered_json figures_json(const Page& page);

/// What web/page.js draws `figure` from: JSON that is safe inside a script element.
[[nodiscard]] std::string embedded_json(const Figure& figure);

}  // namespace cowatt::html
