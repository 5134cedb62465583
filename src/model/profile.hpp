#pragma once

#include <optional>
#include <span>
#include <string>

#include "model/card.hpp"
#include "model/scaling_curve.hpp"

namespace cowatt {

/// Where a profile's DRAM use comes from, from the best to the worst.
enum class Evidence { counters, declared_bytes, curve_shape };

/// All that solo trials say about a workload.
struct Profile {
  std::string workload;
  /// Its reference.
  double rate_per_s = 0;
  double power_w = 0;
  /// As recorded on the most SMs.
  Counters counters;
  std::optional<double> memory_bytes;

  ScalingCurve curve;
  /// Progress per share of the SMs while nothing else limits it; about 1 if it scales to the end.
  double steepness = 1;

  /// The part of the card's DRAM bandwidth that it moves at its reference rate, and the part of
  /// DRAM's time that this takes. Scattered reads take more time than their bytes suggest.
  double dram = 0;
  double dram_load = 0;
  Evidence evidence = Evidence::counters;

  // Of an SM that runs it, from 0 to 1.
  double occupancy = 0;
  double tensor = 0;
  double alu = 0;
  /// The part of the time that the whole GPU's SMs have any of its work.
  double busy = 1;
};

/// `solos` are one workload's valid trials at default clocks, at least one.
[[nodiscard]] Profile make_profile(std::span<const Trial* const> solos, const Card& card);

}  // namespace cowatt
