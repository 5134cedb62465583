#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cowatt::placement {

/// One direction of the link to a tier. It carries one copy at a time.
struct Link {
  double bytes_per_s = 0;
  double latency_s = 0;

  [[nodiscard]] double copy_s(std::int64_t bytes) const {
    return latency_s + static_cast<double>(bytes) / bytes_per_s;
  }
};

/// A place for tensors outside the GPU's memory, with a link of its own: a peer GPU, the host, a
/// disk.
struct Tier {
  std::string name;
  std::int64_t capacity_bytes = 0;
  /// From the GPU, and back to it.
  Link out;
  Link in;
  double joules_per_byte = 100e-12;
};

/// The cost model. Power and joules per byte enter the reported energy only; their defaults are
/// round assumptions.
struct Machine {
  /// Of the GPU's own memory.
  std::int64_t capacity_bytes = 0;
  std::vector<Tier> tiers;
  /// While a kernel runs, and while none does.
  double busy_w = 300;
  double idle_w = 60;
  /// Whether a tier may keep its copy of a tensor, which then leaves again with no write-back.
  bool keeps_clean_copies = true;
};

/// Throws an input error for an impossible figure, or for two tiers of one name.
void validate(const Machine& machine);

/// "40GiB", "1.5 TB" or "4096". All the parsers throw input errors.
[[nodiscard]] std::int64_t parse_bytes(std::string_view text);

/// A size, or a share of `peak_bytes` such as "50%".
[[nodiscard]] std::int64_t parse_capacity(std::string_view text, std::int64_t peak_bytes);

/// "NAME:SIZE:BANDWIDTH", then any of ":out=BANDWIDTH", ":latency=10us" and ":energy=80pJ/B".
[[nodiscard]] Tier parse_tier(std::string_view text);

/// "1.50 GiB", "512 B".
[[nodiscard]] std::string bytes_text(std::int64_t bytes);

}  // namespace cowatt::placement
