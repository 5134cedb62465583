#pragma once

#include <filesystem>
#include <iosfwd>
#include <span>
#include <vector>

#include "core/trial.hpp"

namespace cowatt {

/// Reads a trial table (docs/formats.md). Throws an input error that names the file, line, column
/// and remedy.
[[nodiscard]] std::vector<Trial> read_trial_table(const std::filesystem::path& file);
/// The same for text that was read already. `name` stands for the file in messages.
[[nodiscard]] std::vector<Trial> parse_trial_table(const std::string& name, std::string_view text);

/// The same for `tune`: where the table has no column for a locked clock, the achieved one is taken
/// for it.
[[nodiscard]] std::vector<Trial> read_sweep_table(const std::filesystem::path& file);

/// The positions of a trial, and of a member in it.
struct TrialRow {
  std::size_t trial = 0;
  std::size_t member = 0;
};

/// Trials that have an id and a configuration only, with their members in the table's order.
struct WantedTrials {
  std::vector<Trial> trials;
  std::vector<TrialRow> rows;
  /// If not, the table does not say who holds a remainder.
  bool has_remainders = false;
};

/// Reads a trial table that needs only the columns trial, mechanism and workload. Results in it are
/// passed over.
[[nodiscard]] WantedTrials read_wanted_trials(const std::filesystem::path& file);

/// Writes `rows` of `trials`, in that order.
void write_trial_rows(std::ostream& out, std::span<const Trial> trials,
                      std::span<const TrialRow> rows);

/// Writes one row per member, such that reading it back gives `trials`.
void write_trial_table(std::ostream& out, std::span<const Trial> trials);

}  // namespace cowatt
