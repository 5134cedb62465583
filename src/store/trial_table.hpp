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

/// Writes one row per member, such that reading it back gives `trials`.
void write_trial_table(std::ostream& out, std::span<const Trial> trials);

}  // namespace cowatt
