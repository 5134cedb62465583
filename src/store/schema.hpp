#pragma once

#include "store/sqlite.hpp"

namespace cowatt {

/// The version of the store's schema; 0 for an empty file. Changes nothing, and throws unless the
/// file is empty or a sound store that this program can read.
[[nodiscard]] int checked_schema_version(const sqlite::Connection& connection);

/// Brings a file of `version` to the current schema, in one transaction.
void migrate(const sqlite::Connection& connection, int version);

}  // namespace cowatt
