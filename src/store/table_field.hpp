#pragma once

#include "core/table_reader.hpp"
#include "store/columns.hpp"

namespace cowatt {

/// A cell of `table` as a field of the given type.
[[nodiscard]] inline FieldValue read_field(const Table& table, std::size_t row, std::size_t column,
                                           TrialColumn::Type type) {
  const auto field_of = [](const auto& value) { return value ? FieldValue(*value) : FieldValue(); };
  if (type == TrialColumn::Type::flag) {
    return field_of(table.flag(row, column));
  }
  if (type == TrialColumn::Type::integer) {
    return field_of(table.integer(row, column));
  }
  if (type == TrialColumn::Type::real) {
    return field_of(table.number(row, column));
  }
  std::string text = table.text(row, column);
  return text.empty() ? FieldValue() : FieldValue(std::move(text));
}

}  // namespace cowatt
