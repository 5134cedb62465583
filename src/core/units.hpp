#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cowatt {

struct Unit {
  std::string_view symbol;
  double factor = 1;
};

// A symbol that ends another comes after it.
inline constexpr std::array<Unit, 11> kSizeUnits{{{"KiB", 0x1p10},
                                                  {"MiB", 0x1p20},
                                                  {"GiB", 0x1p30},
                                                  {"TiB", 0x1p40},
                                                  {"PiB", 0x1p50},
                                                  {"kB", 1e3},
                                                  {"MB", 1e6},
                                                  {"GB", 1e9},
                                                  {"TB", 1e12},
                                                  {"PB", 1e15},
                                                  {"B", 1}}};
inline constexpr std::array<Unit, 5> kShortTimeUnits{
    {{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}}};

/// A finite number followed by one of `units` in any letter case, times that unit's factor.
[[nodiscard]] std::optional<double> parse_with_unit(std::string_view text,
                                                    std::span<const Unit> units);

/// "4GiB" or "500 MB", in bytes. Throws an input error unless it is above 0 and has a unit.
[[nodiscard]] double parse_size(std::string_view text);
/// "90", "90s", "5min", "2h" or "1d", in seconds. Throws an input error unless it is above 0.
[[nodiscard]] double parse_duration(std::string_view text);

/// "1.50 GiB", "512 B".
[[nodiscard]] std::string size_text(double bytes);
/// "0.42 s", "12.3 s", "4 min 05 s", "2 h 10 min".
[[nodiscard]] std::string duration_text(double seconds);
/// "812 J", "12.35 kJ", "4.210 MJ".
[[nodiscard]] std::string energy_text(double joules);

}  // namespace cowatt
