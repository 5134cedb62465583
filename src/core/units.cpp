#include "core/units.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt {
namespace {

// Outside a table, nothing tells whether 1,500 is one and a half or fifteen hundred.
std::string_view comma_cause(std::string_view text) {
  return text.find(',') == std::string_view::npos ? ""
                                                  : ": a comma is ambiguous, so write 1.5 or 1500";
}

}  // namespace

std::optional<double> parse_with_unit(std::string_view text, std::span<const Unit> units) {
  text = trim(text);
  for (const auto& [symbol, factor] : units) {
    if (lower(text).ends_with(lower(symbol))) {
      const auto number = parse_number(trim(text.substr(0, text.size() - symbol.size())));
      if (number && std::isfinite(*number * factor)) {
        return *number * factor;
      }
    }
  }
  return std::nullopt;
}

double parse_size(std::string_view text) {
  // Slurm, Docker and MPS write 4G for 4 GiB.
  constexpr std::array<Unit, 4> kLetters{
      {{"K", 0x1p10}, {"M", 0x1p20}, {"G", 0x1p30}, {"T", 0x1p40}}};
  auto bytes = parse_with_unit(text, kSizeUnits);
  bytes = bytes ? bytes : parse_with_unit(text, kLetters);
  if (bytes.value_or(0) < 1 || *bytes > 0x1p60) {
    throw Error(Fault::input, fmt::format("'{}' is not a size{}", excerpt(text), comma_cause(text)),
                "give an amount and its unit, such as 80GiB or 24GB");
  }
  return *bytes;
}

double parse_duration(std::string_view text) {
  constexpr std::array<Unit, 7> kUnits{
      {{"ms", 1e-3}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}, {"d", 86400}, {"", 1}}};
  const double seconds = parse_with_unit(text, kUnits).value_or(0);
  if (seconds <= 0 || seconds > 1e9) {
    throw Error(Fault::input,
                fmt::format("'{}' is not a length of time{}", excerpt(text), comma_cause(text)),
                "give one above 0, such as 90s, 5min or 2h");
  }
  return seconds;
}

std::string size_text(double bytes) {
  for (std::size_t i = 5; i-- > 0;) {
    if (const auto& [symbol, factor] = kSizeUnits.at(i); std::abs(bytes) >= factor) {
      return fmt::format("{:.2f} {}", bytes / factor, symbol);
    }
  }
  return fmt::format("{:.0f} B", bytes);
}

std::string duration_text(double seconds) {
  if (seconds < 100) {
    return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
  }
  const auto whole = std::llround(seconds);
  return whole < 3600 ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
                      : fmt::format("{} h {:02} min", whole / 3600, whole % 3600 / 60);
}

std::string energy_text(double joules) {
  return std::abs(joules) < 1e3   ? fmt::format("{:.{}f} J", joules, std::abs(joules) < 100 ? 1 : 0)
         : std::abs(joules) < 1e6 ? fmt::format("{:.2f} kJ", joules / 1e3)
                                  : fmt::format("{:.3f} MJ", joules / 1e6);
}

}  // namespace cowatt
