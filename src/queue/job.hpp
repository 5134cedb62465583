#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/shell.hpp"
#include "sharing/mps.hpp"

namespace cowatt::queue {

struct Job {
  /// For a shell.
  std::string command;
  /// May be empty.
  std::string name;
  Variables variables;
  /// "file:line", for messages.
  std::string place;

  /// The most GPU memory that it will use, on each of its GPUs.
  std::optional<double> memory_bytes;
  std::optional<double> max_slowdown;
  std::optional<double> timeout_s;
  MpsClient client;
  int gpus = 1;

  /// Its variables and its command, which together tell it from other jobs.
  [[nodiscard]] std::string text() const;
  /// Its name, or else the start of its command. Safe to print.
  [[nodiscard]] std::string label() const;
};

// These two read the formats of docs/run.md. A job starts as a copy of `defaults`. They throw an
// input error that names the line.

/// One command a line. `source` names the text in messages.
[[nodiscard]] std::vector<Job> parse_job_lines(const std::string& text, const std::string& source,
                                               const Job& defaults);
[[nodiscard]] std::vector<Job> read_job_toml(const std::filesystem::path& file, Job defaults);

}  // namespace cowatt::queue
