#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "core/trial.hpp"

namespace cowatt {

/// A field of a trial as tables, JSON and the store hold it. Unknown and empty are `monostate`.
using FieldValue = std::variant<std::monostate, bool, int, double, std::string>;

/// One field of `Trial`, under the name that it has in every format.
struct TrialColumn {
  enum class Type { flag, integer, real, text };
  enum class Range { not_negative, positive, any };

  std::string_view name;
  Type type = Type::text;
  /// Otherwise it describes the whole trial, and `member` below is ignored.
  bool per_member = false;
  Range range = Range::not_negative;
  /// Text comes out as valid UTF-8.
  FieldValue (*get)(const Trial& trial, std::size_t member) = nullptr;
  /// `value` is of the column's type and not `monostate`. Throws an input error for an unknown
  /// mechanism, origin, status or energy source.
  void (*set)(Trial& trial, std::size_t member, const FieldValue& value) = nullptr;
};

/// Every field of `Trial`, in the order of the trial table.
[[nodiscard]] std::span<const TrialColumn> trial_columns();

[[nodiscard]] inline bool is_known(const FieldValue& value) {
  return !std::holds_alternative<std::monostate>(value);
}

/// Numbers in the fewest digits that read back exactly, flags as 1 or 0, and unknown as "".
[[nodiscard]] std::string field_text(const FieldValue& value);

}  // namespace cowatt
