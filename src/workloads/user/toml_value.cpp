#include "workloads/user/toml_value.hpp"

// toml++ asserts on some malformed input that it goes on to report properly.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "core/text.hpp"
#include "workloads/user/files.hpp"

namespace cowatt {
namespace {

struct Document {
  std::filesystem::path file;
  toml::table root;
};

std::string place_in(const std::filesystem::path& file, const toml::source_region& region) {
  return fmt::format("{}:{}", printable(file.string()), std::max(region.begin.line, 1U));
}

}  // namespace

struct TomlValue::Node {
  std::shared_ptr<const Document> document;
  const toml::node* value;
  std::string key;

  [[nodiscard]] Error wrong_type(std::string_view wanted, const std::string& remedy) const {
    std::ostringstream found;
    found << value->type();
    return {Fault::input,
            fmt::format("{}: '{}' takes {}, but has a value of type {}",
                        place_in(document->file, value->source()), key, wanted, found.str()),
            remedy};
  }

  [[nodiscard]] const toml::table& table() const {
    if (!value->is_table()) {
      throw wrong_type("tables", "write each as { key = value, ... }, or under a [[...]] heading");
    }
    return *value->as_table();
  }
};

TomlValue::TomlValue(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

TomlValue TomlValue::parse(const std::filesystem::path& file) {
  const std::string content = read_user_file(file);
  try {
    const auto document = std::make_shared<const Document>(Document{file, toml::parse(content)});
    return TomlValue({.document = document, .value = &document->root});
  } catch (const toml::parse_error& failure) {
    throw Error(Fault::input,
                fmt::format("{}: not valid TOML: {}", place_in(file, failure.source()),
                            printable(failure.description())),
                fmt::format("mend the syntax near column {}", failure.source().begin.column));
  }
}

std::string TomlValue::place() const {
  return place_in(node_->document->file, node_->value->source());
}

Error TomlValue::error(const std::string& cause, const std::string& remedy) const {
  return Error(Fault::input, cause, remedy).at(place());
}

void TomlValue::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& [key, value] : node_->table()) {
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      throw Error(Fault::input, fmt::format("unexpected key '{}'", printable(key.str())),
                  suggest(key.str(), keys))
          .at(place_in(node_->document->file, value.source()));
    }
  }
}

std::vector<std::string> TomlValue::keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : node_->table()) {
    keys.emplace_back(key.str());
  }
  return keys;
}

std::optional<TomlValue> TomlValue::find(const std::string& key) const {
  const toml::node* value = node_->table().get(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  return TomlValue({.document = node_->document, .value = value, .key = key});
}

TomlValue TomlValue::require(const std::string& key, std::string_view example) const {
  if (auto value = find(key)) {
    return *value;
  }
  throw error(fmt::format("'{}' is missing", key),
              fmt::format("add it, as in {} = {}", key, example));
}

std::vector<TomlValue> TomlValue::list() const {
  if (!node_->value->is_array()) {
    return {*this};
  }
  std::vector<TomlValue> elements;
  for (const toml::node& element : *node_->value->as_array()) {
    elements.push_back(
        TomlValue({.document = node_->document, .value = &element, .key = node_->key}));
  }
  return elements;
}

std::string TomlValue::text() const {
  auto value = node_->value->value_exact<std::string>();
  if (!value) {
    throw node_->wrong_type("a string", "put the text in double quotes");
  }
  if (printable(*value) != *value) {
    throw error(fmt::format("'{}' holds a control character", node_->key),
                "remove it; a backslash is written \\\\ between double quotes");
  }
  return std::move(*value);
}

std::string TomlValue::free_text() const {
  if (const auto* whole = node_->value->as_integer()) {
    return std::to_string(whole->get());
  }
  if (const auto* real = node_->value->as_floating_point()) {
    return fmt::format("{}", real->get());
  }
  auto value = node_->value->value_exact<std::string>();
  return value && value->find('\0') == std::string::npos ? std::move(*value) : text();
}

std::size_t TomlValue::choice(std::span<const std::string_view> choices) const {
  const std::string value = text();
  return placed([&] { return parse_choice(value, choices, node_->key); });
}

std::filesystem::path TomlValue::path() const {
  return std::filesystem::absolute(node_->document->file).parent_path() / text();
}

std::int64_t TomlValue::integer(std::int64_t least, std::int64_t most) const {
  const std::string remedy = fmt::format("give a whole number from {} to {}", least, most);
  const auto value = node_->value->value_exact<std::int64_t>();
  if (!value) {
    throw node_->wrong_type("an integer", remedy);
  }
  if (*value < least || *value > most) {
    throw error(fmt::format("{} is out of range for '{}'", *value, node_->key), remedy);
  }
  return *value;
}

double TomlValue::number(double least, double most) const {
  if (!node_->value->is_number()) {
    throw node_->wrong_type("a number", "write it without quotes, as in 2 or 1.5e9");
  }
  const double value = node_->value->is_integer()
                           ? static_cast<double>(node_->value->as_integer()->get())
                           : node_->value->as_floating_point()->get();
  if (std::isnan(value) || value < least || value > most) {
    throw error(fmt::format("{} is out of range for '{}'", value, node_->key),
                fmt::format("give a number from {} to {}", least, most));
  }
  return value;
}

bool TomlValue::flag() const {
  const auto value = node_->value->value_exact<bool>();
  if (!value) {
    throw node_->wrong_type("a boolean", "write true or false, without quotes");
  }
  return *value;
}

}  // namespace cowatt
