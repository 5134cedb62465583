#include "store/trial_json.hpp"

#include <nlohmann/json.hpp>
#include <ostream>
#include <type_traits>

#include "store/columns.hpp"

namespace cowatt {
namespace {

using Json = nlohmann::ordered_json;

Json fields_of(const Trial& trial, bool per_member, std::size_t member) {
  const auto to_json = []<typename Value>(const Value& value) -> Json {
    if constexpr (std::is_same_v<Value, std::monostate>) {
      return nullptr;
    } else {
      return value;
    }
  };
  Json fields;
  for (const TrialColumn& column : trial_columns()) {
    if (column.per_member == per_member) {
      fields[std::string(column.name)] = std::visit(to_json, column.get(trial, member));
    }
  }
  return fields;
}

}  // namespace

void write_trial_json(std::ostream& out, std::span<const Trial> trials) {
  out << R"({"format": "cowatt-trials", "version": 1, "trials": [)";
  const char* separator = "\n";
  for (const Trial& trial : trials) {
    Json fields = fields_of(trial, false, 0);
    for (std::size_t member = 0; member < trial.results.size(); ++member) {
      fields["members"].push_back(fields_of(trial, true, member));
    }
    out << separator << fields.dump(-1, ' ', true);
    separator = ",\n";
  }
  out << "\n]}\n";
}

}  // namespace cowatt
