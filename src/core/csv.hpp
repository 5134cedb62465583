#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cowatt {

inline constexpr std::size_t kMaxTableColumns = 1000;

/// Cuts text into records by RFC 4180, with any separator and any kind of line end. Outside quotes,
/// blanks around a cell are dropped and no-break spaces become plain ones.
class CsvScanner {
 public:
  /// `text` must outlive the scanner; `line` is the number of its first line.
  CsvScanner(std::string_view text, char separator, std::size_t line = 1)
      : rest_(text), separator_(separator), line_(line) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  /// The line on which the next record starts.
  [[nodiscard]] std::size_t line() const { return line_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  /// Replaces `cells` by the next record. Throws an input error, with no place, for broken quotes.
  void read(std::vector<std::string>& cells);
  /// Passes one line, whatever its quotes.
  void skip_line();

 private:
  void skip_blanks();
  [[nodiscard]] bool at_cell_end(std::size_t offset) const;
  std::string read_plain();
  std::string read_quoted();

  std::string_view rest_;
  char separator_;
  std::size_t line_;
};

/// `text` as a cell of a comma-separated file: quoted where needed, and behind an apostrophe if a
/// spreadsheet would take it for a formula.
[[nodiscard]] std::string csv_cell(std::string_view text);

/// A scanned cell without the apostrophe that `csv_cell` put before it.
[[nodiscard]] std::string_view without_formula_guard(std::string_view cell);

}  // namespace cowatt
