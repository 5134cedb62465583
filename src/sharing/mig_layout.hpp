#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "device/monitor.hpp"

namespace cowatt {

struct MigLayout {
  /// Its instances' compute slices: "3g + 2g + 2g".
  std::string name;
  /// For an administrator. cowatt never runs them.
  std::vector<std::string> commands;
};

/// The layout in which jobs of these sizes, one to an instance, finish in the fewest rounds, if
/// that beats the card's present one. A card without instances always gets one. Empty for cards
/// other than those of seven slices.
[[nodiscard]] std::optional<MigLayout> advise_mig_layout(const CardInfo& card,
                                                         std::span<const double> needs_bytes);

}  // namespace cowatt
