#pragma once

#include <array>
#include <string_view>

namespace cowatt {

/// What the model assumes of every GPU and workload. All are ratios. The values are fitted to
/// examples/h200-study.csv by model_bench; docs/model.md has the equations that they belong to.
struct Constants {
  /// DRAM bandwidth that a whole GPU at full occupancy could ask for, in units of the card's.
  double requests = 4.73;
  /// How that grows with occupancy.
  double occupancy_exponent = 0.383;
  /// L2 traffic of a whole GPU that keeps its tensor cores busy, or that waits on something other
  /// than DRAM, in the same units.
  double tensor_traffic = 2.32;
  double stall_traffic = 5.23;
  /// The use of FP32 or FP64 units at which a kernel is taken to wait for nothing else.
  double busy_alu = 0.738;
  /// The part of the unloaded memory latency that follows the core clock.
  double clocked_latency = 0.468;
  /// Queueing delay at DRAM and at L2, in unloaded latencies.
  double dram_queue = 0.14;
  double l2_queue = 0.108;
  /// Above this DRAM load, a solo trial no longer shows what the SMs could do.
  double saturated = 0.662;

  /// Power at full DRAM bandwidth, and of all SMs merely being awake, in units of the base power.
  double dram_power = 0.28;
  double awake_power = 0.496;
  /// The fall in energy per operation, and in base power, for a fall in clock.
  double voltage_slope = 0.767;
  double base_slope = 0.115;

  /// Under streams, a member's turn grows with these powers of its iteration's length and of the
  /// share of time that its SMs are busy.
  double turn_exponent = 0.642;
  double busy_exponent = 5.2;
  /// The throughput that streams gain between a memory-bound and a compute-bound member.
  double overlap = 0.0947;
};

struct NamedConstant {
  std::string_view name;
  double Constants::* value;
};

inline constexpr std::array<NamedConstant, 16> kConstants{{
    {"requests", &Constants::requests},
    {"occupancy_exponent", &Constants::occupancy_exponent},
    {"tensor_traffic", &Constants::tensor_traffic},
    {"stall_traffic", &Constants::stall_traffic},
    {"busy_alu", &Constants::busy_alu},
    {"clocked_latency", &Constants::clocked_latency},
    {"dram_queue", &Constants::dram_queue},
    {"l2_queue", &Constants::l2_queue},
    {"saturated", &Constants::saturated},
    {"dram_power", &Constants::dram_power},
    {"awake_power", &Constants::awake_power},
    {"voltage_slope", &Constants::voltage_slope},
    {"base_slope", &Constants::base_slope},
    {"turn_exponent", &Constants::turn_exponent},
    {"busy_exponent", &Constants::busy_exponent},
    {"overlap", &Constants::overlap},
}};

}  // namespace cowatt
