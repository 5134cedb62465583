#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/trace.hpp"
#include "store/traces/byte_source.hpp"
#include "store/traces/operator_join.hpp"
#include "store/traces/profile.hpp"

namespace cowatt::traces {

struct Imported {
  /// "cowatt", "pytorch", "torch-profiler" or "nsight-systems".
  std::string format;
  /// The origin of the kernels' times: "measured", "predicted", or "given" by a cowatt trace.
  std::string times;
  /// Nothing if the file does not say which tensors its kernels use.
  std::optional<Trace> trace;
  std::optional<Profile> profile;
  std::optional<Match> match;
  /// Choices and guesses that the user should hear of.
  std::vector<std::string> notes;
};

/// Reads any kind of trace, gzipped or not, and tells the kind by the content. `profile` is a
/// torch.profiler trace or an Nsight Systems export that times the kernels of `file`. Throws input
/// errors that name the file.
[[nodiscard]] Imported import_trace(const std::filesystem::path& file,
                                    const std::optional<std::filesystem::path>& profile = {},
                                    const Limits& limits = {});

/// The trace that `imported` read from `file`, or an input error that says how to record one.
[[nodiscard]] const Trace& require_tensors(const Imported& imported,
                                           const std::filesystem::path& file);

}  // namespace cowatt::traces
