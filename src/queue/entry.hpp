#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/configuration.hpp"
#include "queue/job.hpp"

namespace cowatt::queue {

enum class State { waiting, running, done, failed, timeout, victim, interrupted };

inline constexpr std::array<std::string_view, 7> kStateNames{
    "waiting", "running", "done", "failed", "timeout", "victim", "interrupted"};

[[nodiscard]] inline std::string_view to_string(State state) {
  return kStateNames.at(static_cast<std::size_t>(state));
}

/// How one attempt at a job went, or is going.
struct Result {
  State state = State::waiting;
  std::optional<int> exit_code;
  std::optional<double> time_s;
  /// Why it did not succeed, where more is known than the exit code.
  std::string reason;
  std::filesystem::path log;
  /// UUIDs, with commas between them.
  std::string devices;
  /// How it shared the GPU; none if it never had company.
  std::optional<Mechanism> mechanism;
  std::optional<double> start_s;
  std::optional<double> memory_bytes;
};

/// A job's place in a queue.
struct Entry {
  Job job;
  /// From 1.
  std::size_t number = 0;
  /// The same in every run of a job list, even after other lines have changed.
  std::string key;
  std::string family;

  /// Of its last attempt.
  Result result;
  int attempts = 0;
  /// It may have been harmed by company, so it gets none again.
  bool alone = false;
  /// It ended in an earlier run.
  bool earlier = false;

  /// Draws the consequences of `result`, once an attempt has ended.
  void count_attempt() {
    attempts += result.state == State::interrupted ? 0 : 1;
    alone = alone || result.state == State::victim;
  }
};

[[nodiscard]] std::vector<Entry> make_entries(std::vector<Job> jobs);

}  // namespace cowatt::queue
