#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace cowatt {

/// A value in a TOML file. Whatever finds it missing, of another type or out of range throws an
/// input error that begins with the file and line.
class TomlValue {
 public:
  /// The file's outermost table.
  [[nodiscard]] static TomlValue parse(const std::filesystem::path& file);

  /// "file:line".
  [[nodiscard]] std::string place() const;
  [[nodiscard]] Error error(const std::string& cause, const std::string& remedy) const;
  /// The result of `action`, with this place in front of any error.
  template <typename Action>
  auto placed(Action action) const {
    try {
      return action();
    } catch (const Error& failure) {
      throw failure.at(place());
    }
  }

  /// Refuses a table with any other key.
  void allow_only(const std::vector<std::string>& keys) const;
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] std::optional<TomlValue> find(const std::string& key) const;
  /// `example` is a value that the remedy shows if the key is missing.
  [[nodiscard]] TomlValue require(const std::string& key, std::string_view example) const;

  /// The elements of an array. Anything else counts as an array of one.
  [[nodiscard]] std::vector<TomlValue> list() const;
  /// A string without control characters.
  [[nodiscard]] std::string text() const;
  /// A string, which may have several lines, or a number as it would be written.
  [[nodiscard]] std::string free_text() const;
  /// The position of a string among `choices`.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> choices) const;
  /// An absolute path, from a string that is relative to the TOML file's folder.
  [[nodiscard]] std::filesystem::path path() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] bool flag() const;

 private:
  /// Keeps toml++, which is slow to compile, out of this header.
  struct Node;

  explicit TomlValue(Node node);

  std::shared_ptr<const Node> node_;
};

}  // namespace cowatt
