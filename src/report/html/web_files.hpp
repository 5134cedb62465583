#pragma once

#include <string_view>
#include <vector>

namespace cowatt::html {

struct WebFile {
  std::string_view name;
  std::string_view text;
};

/// What cmake/Web.cmake embedded: the files under web/ by their paths there, and, if the build
/// found Vega, "vega-licence" and each "vega/MODULE" after those that it requires.
[[nodiscard]] std::vector<WebFile> web_files();

}  // namespace cowatt::html
