#pragma once

#include <CLI/App.hpp>
#include <optional>
#include <string>

#include "report/start_report.hpp"
#include "store/grid_file.hpp"

namespace cowatt::cli {

/// --grid, --deadline and how to read the series: when a run should start.
class GridOptions {
 public:
  /// This object must stay in place until `command` has been parsed. Returns --grid.
  CLI::Option* add_to(CLI::App& command);

  [[nodiscard]] bool given() const { return !file_.empty(); }

  /// The best of the series' own times. It is not before `after`, or if that is empty, not before
  /// a present that lies within the series. Warns on stderr.
  [[nodiscard]] StartReport advise(double duration_s, const std::string& after) const;

  /// The best of the present and the series' later times. A run of unknown length is taken to
  /// last an hour, or until the deadline if that is sooner. Warns on stderr.
  [[nodiscard]] StartReport advise_from_now(std::optional<double> duration_s) const;

 private:
  [[nodiscard]] double instant_of(const std::string& text) const;
  [[nodiscard]] std::optional<double> deadline_from(double earliest_s) const;

  std::string file_;
  std::string deadline_;
  GridFormat format_;
};

}  // namespace cowatt::cli
