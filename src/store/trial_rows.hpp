#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/trial.hpp"
#include "store/sqlite.hpp"

namespace cowatt {

/// Moves trials into and out of the store's tables `trials` and `members`.
class TrialRows {
 public:
  explicit TrialRows(const sqlite::Connection& connection);

  void insert(const Trial& trial);
  [[nodiscard]] std::optional<Trial> find(const std::string& id);
  /// Oldest first.
  [[nodiscard]] std::vector<Trial> all() const;

 private:
  [[nodiscard]] std::vector<Trial> read(sqlite::Statement& query) const;

  const sqlite::Connection* connection_;
  sqlite::Statement insert_trial_;
  sqlite::Statement insert_member_;
  sqlite::Statement find_;
};

}  // namespace cowatt
