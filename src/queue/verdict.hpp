#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "queue/entry.hpp"

namespace cowatt::queue {

/// What surrounded an attempt, as far as it bears on why it failed.
struct Circumstances {
  /// Other jobs were on its GPU.
  bool company = false;
  bool under_mps = false;
  /// A larger device was to be had.
  bool small_device = false;
  /// The GPU's or the host's memory was nearly all taken, shortly before the end.
  bool gpu_memory_short = false;
  bool host_memory_short = false;
  /// Its MPS server had a fatal fault, or its daemon died.
  bool server_fault = false;
  /// The state that cowatt ended it with.
  std::optional<State> stopped;
  /// Predicted: how long the work that it did would have taken alone.
  std::optional<double> solo_s;
};

struct Verdict {
  State state = State::done;
  std::string reason;
};

/// A job is a victim if it may well have succeeded alone. `output` is the end of its log.
[[nodiscard]] Verdict judge(const Job& job, std::optional<int> exit_code,
                            const Circumstances& around, std::string_view output);

/// The last 16 KiB of a log; empty if it is unreadable.
[[nodiscard]] std::string tail_of(const std::filesystem::path& log);

}  // namespace cowatt::queue
