#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/job_record.hpp"
#include "core/statistics.hpp"
#include "exec/measure/costs.hpp"

namespace cowatt {

/// A command's complete runs taken together, or if it has none, the run that failed. Peaks are the
/// highest of any run, and other figures are means.
struct CommandSummary {
  std::string command;
  std::size_t runs = 0;
  /// Of its last run.
  Exit exit;
  bool interrupted = false;

  Estimate time_s;
  /// CPU time ÷ time.
  double cores = 0;
  std::optional<double> peak_host_bytes;
  std::optional<Estimate> cpu_energy_j;

  std::vector<CardCost> cards;
  /// The positions of the cards that the totals below are over.
  std::vector<std::size_t> counted;
  std::optional<Estimate> energy_j;
  std::optional<double> mean_power_w;
  /// Sums of the cards' own, which need not have peaked together.
  std::optional<double> peak_power_w;
  std::optional<double> peak_memory_bytes;
  /// The GPUs' and the CPU's, if both are known.
  std::optional<Estimate> total_energy_j;

  [[nodiscard]] bool complete() const { return exit.code == 0 && !interrupted; }
  [[nodiscard]] bool counts(std::size_t card) const;
  /// The energy of the counted cards in one run.
  [[nodiscard]] std::optional<double> energy_of(const RunCost& run) const;
};

/// One for each command that ran.
[[nodiscard]] std::vector<CommandSummary> summarise(const Measurement& measurement);

/// Empty unless the command always succeeded, and had one whole GPU to itself and used no other.
[[nodiscard]] std::optional<JobRecord> solo_record(const Measurement& measurement,
                                                   const CommandSummary& summary,
                                                   const std::string& folder);

}  // namespace cowatt
