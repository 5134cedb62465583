#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cowatt {

enum class Mechanism { solo, streams, green, timeslice, mps, mig };

[[nodiscard]] std::string_view to_string(Mechanism mechanism);
/// Ignores letter case. Throws an input error that lists the mechanisms.
[[nodiscard]] Mechanism parse_mechanism(std::string_view text);

/// One workload's place in a configuration.
struct Member {
  std::string workload;
  /// SMs that it may run on: the whole GPU's count where nothing confines it, 0 if unknown.
  int sms = 0;
  /// Whether its SMs include those left over when the driver cut the GPU into equal groups.
  bool remainder = false;
  /// 0 is normal; a higher one is served first.
  int priority = 0;
  std::optional<int> mps_share_pct;
  /// Empty for the hardware's own policy.
  std::string l2_policy;

  auto operator<=>(const Member&) const = default;
};

/// Everything that was asked of the GPU in a trial. What it then did is in `Trial`.
struct Configuration {
  /// The model, such as "NVIDIA H200".
  std::string gpu;
  Mechanism mechanism = Mechanism::solo;
  /// Sorted (see `sorted`), so that equal configurations compare equal.
  std::vector<Member> members;
  /// Hardware work queues; none for the driver's default.
  std::optional<int> connections;
  /// Requested clocks and limit; none for the card's defaults.
  std::optional<int> locked_core_mhz;
  std::optional<int> locked_mem_mhz;
  std::optional<int> power_limit_w;

  auto operator<=>(const Configuration&) const = default;

  /// The position of `workload` among the members.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view workload) const;
  [[nodiscard]] std::vector<std::string> workloads() const;
};

[[nodiscard]] Configuration sorted(Configuration configuration);

/// For messages: "triad on 48 SMs + nbody on 84 SMs (green)".
[[nodiscard]] std::string describe(const Configuration& configuration);

}  // namespace cowatt
