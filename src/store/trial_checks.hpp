#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/trial.hpp"

namespace cowatt {

/// A field that makes a trial unusable.
struct Flaw {
  std::size_t member = 0;
  std::string_view column;
  /// Follows the field's value in a sentence: "is negative".
  std::string complaint;
  std::string remedy;
};

/// The first breach of the rules that tables and the store share, so that whatever is stored can be
/// exported and read back. `trial` must have a member, and a result for each.
[[nodiscard]] std::optional<Flaw> find_flaw(const Trial& trial);

/// Throws an input error that names the trial if it has a flaw or lacks members or results.
void check_trial(const Trial& trial);

}  // namespace cowatt
