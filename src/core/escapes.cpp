#include "core/escapes.hpp"

namespace cowatt {

std::string without_escapes(std::string_view line) {
  std::string text;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line.substr(i).starts_with("\x1b[")) {
      for (i += 2; i < line.size() && line[i] < '@'; ++i) {
      }
    } else {
      text += line[i];
    }
  }
  return text;
}

}  // namespace cowatt
