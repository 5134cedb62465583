#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cowatt::cli {

/// An option's type for the help, such as `skip|wait`. Completion offers those words.
inline std::string one_of(std::span<const std::string_view> choices) {
  std::string type;
  for (const std::string_view choice : choices) {
    type.append(type.empty() ? "" : "|").append(choice);
  }
  return type;
}

}  // namespace cowatt::cli
