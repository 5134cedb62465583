#pragma once

#include <optional>
#include <string_view>

namespace cowatt {

/// What a number's spelling means under each decimal mark: "1,5" has one reading, "1,500" has two
/// that differ, "15" has two that agree and "abc" has none.
struct Readings {
  std::optional<double> with_point;
  std::optional<double> with_comma;
};

/// Digits may be grouped in threes by the other mark, a space or an apostrophe.
[[nodiscard]] Readings readings_of(std::string_view text);

}  // namespace cowatt
