#pragma once

#include <compare>
#include <optional>
#include <string>

#include "core/configuration.hpp"

namespace cowatt {

/// Requested clocks and power limit. What is empty is left as the card had it.
struct Setting {
  std::optional<int> core_mhz;
  std::optional<int> mem_mhz;
  std::optional<int> power_limit_w;

  auto operator<=>(const Setting&) const = default;

  [[nodiscard]] bool is_default() const { return !core_mhz && !mem_mhz && !power_limit_w; }
};

[[nodiscard]] Setting setting_of(const Configuration& configuration);
[[nodiscard]] Configuration at_setting(Configuration configuration, const Setting& setting);

/// "core 1200 MHz, memory 810 MHz", or "the defaults".
[[nodiscard]] std::string describe(const Setting& setting);

}  // namespace cowatt
