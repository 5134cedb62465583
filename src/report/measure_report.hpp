#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "exec/measure/summary.hpp"

namespace cowatt {

/// A command's figures divided by those of the reference.
struct Relative {
  /// Positions among the summaries.
  std::size_t command = 0;
  std::size_t reference = 0;
  Estimate time;
  std::optional<Estimate> energy;
  std::optional<Estimate> cpu_energy;
};

/// One for each command that succeeded, if two did. The reference is the one that takes the least
/// energy (the GPUs', or else the CPU's), or where that is not known of all, the least time.
[[nodiscard]] std::vector<Relative> compare_commands(std::span<const CommandSummary> summaries);

/// All that qualifies the figures, each thing once.
[[nodiscard]] std::vector<std::string> measure_warnings(const Measurement& measurement);

[[nodiscard]] std::string measure_text(const Measurement& measurement);
/// docs/measure.md lists the fields.
[[nodiscard]] std::string measure_json(const Measurement& measurement);

}  // namespace cowatt
