#pragma once

#include <iosfwd>
#include <optional>
#include <string>

#include "study/options.hpp"

namespace cowatt {

/// "40 s", "3 min" or "1 h 05 min".
[[nodiscard]] std::string rough_duration(double seconds);

/// Shows a study's progress: on a terminal as one line that is redrawn, and in a log as a line for
/// each stage and each tenth of the way.
class ProgressBar {
 public:
  /// `columns` is the terminal's width; none if `out` is no terminal.
  ProgressBar(std::ostream& out, std::optional<std::size_t> columns)
      : out_(out), columns_(columns) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(const Progress& progress);
  /// Prints a line above the bar.
  void say(const std::string& line);

 private:
  void erase();

  std::ostream& out_;
  std::optional<std::size_t> columns_;
  bool drawn_ = false;
  std::string logged_stage_;
  int logged_tenth_ = 0;
};

}  // namespace cowatt
