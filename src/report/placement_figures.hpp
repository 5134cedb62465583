#pragma once

#include <fmt/core.h>

#include <string>

#include "report/table.hpp"
#include "store/traces/trace_file.hpp"

/// How the placement reports write their figures.
namespace cowatt::placement_figures {

inline constexpr auto kRight = TextTable::Align::right;
inline constexpr std::size_t kMostRows = 8;

inline std::string time_text(double seconds) {
  return seconds >= 1 || seconds == 0 ? fmt::format("{:.3f} s", seconds)
         : seconds >= 1e-3            ? fmt::format("{:.2f} ms", seconds * 1e3)
                                      : fmt::format("{:.1f} us", seconds * 1e6);
}

inline std::string percent(double part, double whole = 1) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

inline std::string ratio(double part, double whole) {
  return whole > 0 ? fmt::format("{:.2f}×", part / whole) : "";
}

inline std::string speed_text(double bytes_per_s) {
  return fmt::format("{:.4g} GB/s", bytes_per_s / 1e9);
}

/// A line on the trace, and one on how its profile matched.
[[nodiscard]] std::string trace_lines(const traces::Imported& source, const Trace& trace);

}  // namespace cowatt::placement_figures
