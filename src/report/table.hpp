#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cowatt {

/// The terminal columns that UTF-8 `text` takes: two for East Asian characters and emoji, none for
/// combining marks, one for the rest and for each invalid byte.
[[nodiscard]] std::size_t display_width(std::string_view text);

/// Text in aligned columns under a line of headings.
class TextTable {
 public:
  enum class Align { left, right };

  struct Column {
    std::string heading;
    Align align = Align::left;
  };

  explicit TextTable(std::vector<Column> columns);

  /// Cells missing at the end are empty. Control characters are spelled out.
  void add_row(std::vector<std::string> cells);

  /// Each line starts with `indent` spaces, and ends with a newline and no space.
  [[nodiscard]] std::string text(std::size_t indent = 0) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace cowatt
