#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "device/gpu.hpp"

namespace cowatt {

/// Finds units of work in a command's output. Each match of the pattern is a unit, or if it has a
/// group, that is a running count. Lines end at newlines and carriage returns.
class ProgressReader {
 public:
  /// An empty pattern finds nothing. Throws an input error for a bad one.
  explicit ProgressReader(const std::string& pattern);

  /// Takes what was printed at `time_s`. Returns the new totals, each dated by its line's text.
  [[nodiscard]] std::vector<Milestone> read(std::string_view output, double time_s);
  /// Takes a last line that has no end. Any further output is a new run's.
  [[nodiscard]] std::vector<Milestone> end_run();

  /// The last few lines, fit for a terminal.
  [[nodiscard]] std::vector<std::string> tail() const;

 private:
  /// Keeps <regex>, which is slow to compile, out of this header.
  struct Pattern;

  void extend_line(std::string_view text);
  void search(const std::string& line);
  void count_to(double count);

  std::shared_ptr<const Pattern> pattern_;
  std::string line_;
  double line_s_ = 0;
  std::deque<std::string> tail_;
  double units_ = 0;
  std::optional<double> count_;
  /// The last rise of the count.
  std::optional<double> stride_;
};

}  // namespace cowatt
