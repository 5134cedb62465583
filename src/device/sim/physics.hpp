#pragma once

#include <span>
#include <vector>

#include "core/setting.hpp"
#include "core/trial.hpp"
#include "device/kernel.hpp"

namespace cowatt::sim {

// A made-up card, loosely like a Hopper one. It has the effects that a study must cope with
// (scaling with SMs, shared bandwidth, a power limit that lowers the clock), not any card's
// figures.
inline constexpr int kSms = 132;
inline constexpr int kGroupSms = 8;
inline constexpr int kGroups = 15;
inline constexpr double kIdleW = 120;
inline constexpr double kPowerLimitW = 700;
inline constexpr double kTopCoreMhz = 1980;
inline constexpr double kMemoryMhz = 3200;
inline constexpr double kMemoryBytes = 141e9;
inline constexpr double kL2Bytes = 60 << 20;

/// The core's voltage at `speed`, both as fractions of those at the top clock.
[[nodiscard]] inline double voltage_at(double speed) { return 0.25 + 0.75 * speed; }

struct Tenant {
  Demand demand;
  /// 0 if it competes for all of them.
  int sms = 0;
  int priority = 0;
  /// In a context of its own, which has the whole GPU in turns.
  bool sliced = false;
};

struct SteadyState {
  std::vector<double> rates_per_s;
  double power_w = kIdleW;
  double memory_power_w = 0;
  double core_mhz = kTopCoreMhz;
  /// Whether the power limit holds the clock down.
  bool capped = false;
  Counters counters;
};

[[nodiscard]] SteadyState steady_state(std::span<const Tenant> tenants,
                                       const Setting& setting = {});

}  // namespace cowatt::sim
