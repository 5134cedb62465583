#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "advise/hardware.hpp"

namespace cowatt {

/// Money is in any one currency.
struct PaybackQuestion {
  /// The machine in use, which must be in the ranking.
  std::string old_machine;
  /// By machine: what it costs, or for the old one what it sells for.
  std::map<std::string, double> prices;
  /// By machine: its power between jobs; 0 if absent.
  std::map<std::string, double> idle_w;
  double price_per_kwh = 0;
  /// For how long the old machine does this work.
  double hours_per_day = 24;
  /// The site's energy ÷ the machine's.
  double pue = 1;
};

struct Payback {
  std::string machine;
  /// How many it takes to do the old machine's daily work within a day.
  double count = 1;
  double outlay = 0;
  double kwh_saved_per_year = 0;
  double saved_per_year = 0;
  /// None if it saves no energy.
  std::optional<double> years;
};

/// For each other machine that has a price and is in time, soonest first. The daily work stays the
/// same, so a faster machine idles for longer.
[[nodiscard]] std::vector<Payback> find_paybacks(const HardwareAdvice& advice,
                                                 const PaybackQuestion& question);

}  // namespace cowatt
