#include "store/trial_rows.hpp"

#include <fmt/core.h>

#include <array>

#include "core/text.hpp"
#include "core/text_file.hpp"
#include "store/columns.hpp"
#include "store/trial_checks.hpp"

namespace cowatt {
namespace {

std::string insert_sql(bool per_member) {
  std::vector<std::string> names;
  if (per_member) {
    names = {"trial", "position"};
  }
  for (const TrialColumn& column : trial_columns()) {
    if (column.per_member == per_member) {
      names.emplace_back(column.name);
    }
  }
  return fmt::format("INSERT INTO {} ({}) VALUES ({})", per_member ? "members" : "trials",
                     join(names, ", "), join(std::vector<std::string>(names.size(), "?"), ", "));
}

void append_values(std::vector<FieldValue>& values, const Trial& trial, bool per_member,
                   std::size_t member) {
  for (const TrialColumn& column : trial_columns()) {
    if (column.per_member == per_member) {
      values.push_back(column.get(trial, member));
    }
  }
}

/// Yields a row per member: the trial's number, then `trial_columns()`.
std::string select_sql(std::string_view condition) {
  std::string names = "trials.number";
  for (const TrialColumn& column : trial_columns()) {
    names += fmt::format(", {}.{}", column.per_member ? "members" : "trials", column.name);
  }
  return fmt::format(
      "SELECT {} FROM trials LEFT JOIN members USING (trial) {} "
      "ORDER BY trials.number, members.position",
      names, condition);
}

void read_member(const sqlite::Statement& query, Trial& trial) {
  const std::size_t member = trial.results.size();
  trial.configuration.members.emplace_back();
  trial.results.emplace_back();
  int index = 0;
  for (const TrialColumn& column : trial_columns()) {
    ++index;
    if (member > 0 && !column.per_member) {
      continue;
    }
    try {
      const auto value = query.value(index, column.type);
      if (!value) {
        throw Error(Fault::input,
                    fmt::format("'{}' has the wrong type", excerpt(query.text(index))),
                    "correct it with SQL");
      }
      if (is_known(*value)) {
        column.set(trial, member, *value);
      }
    } catch (const Error& error) {
      throw error.at(fmt::format("trial '{}', column {}", excerpt(trial.id), column.name));
    }
  }
}

}  // namespace

TrialRows::TrialRows(const sqlite::Connection& connection)
    : connection_(&connection),
      insert_trial_(connection, insert_sql(false)),
      insert_member_(connection, insert_sql(true)),
      find_(connection, select_sql("WHERE trials.trial = ?")) {}

void TrialRows::insert(const Trial& trial) {
  std::vector<FieldValue> values;
  append_values(values, trial, false, 0);
  insert_trial_.run(values);
  for (std::size_t member = 0; member < trial.results.size(); ++member) {
    values = {trial.id, static_cast<int>(member)};
    append_values(values, trial, true, member);
    insert_member_.run(values);
  }
}

std::optional<Trial> TrialRows::find(const std::string& id) {
  find_.bind(std::array{FieldValue(id)});
  std::vector<Trial> found = read(find_);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

std::vector<Trial> TrialRows::all() const {
  sqlite::Statement query(*connection_, select_sql(""));
  return read(query);
}

std::vector<Trial> TrialRows::read(sqlite::Statement& query) const {
  std::vector<Trial> trials;
  // The store is open to SQL, so what it holds is checked like any other input.
  const auto in_store = [&](auto action) {
    try {
      action();
    } catch (const Error& error) {
      throw error.at(connection_->name());
    }
  };
  for (std::optional<std::int64_t> number; query.step(); number = query.integer(0)) {
    if (number != query.integer(0)) {
      trials.emplace_back();
    }
    in_store([&] { read_member(query, trials.back()); });
  }
  for (const Trial& trial : trials) {
    in_store([&] { check_trial(trial); });
  }
  return trials;
}

}  // namespace cowatt
