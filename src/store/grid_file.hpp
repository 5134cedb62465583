#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/grid_series.hpp"
#include "core/timestamp.hpp"

namespace cowatt {

/// What a user says of a series. What is left empty is read from the file.
struct GridFormat {
  std::string time_column;
  std::string column;
  /// Such as "lb/MWh" or "EUR/MWh".
  std::string unit;
  std::optional<TimeZone> zone;
  std::optional<DateOrder> date_order;
};

struct GridFile {
  GridSeries series;
  /// The column that the values came from.
  std::string column;
  /// What was assumed, and what is missing.
  std::vector<std::string> warnings;
};

/// Reads a table of carbon intensities or prices (docs/advise.md). Every failure is an input error.
[[nodiscard]] GridFile read_grid_file(const std::filesystem::path& file, const GridFormat& format);

}  // namespace cowatt
