#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "store/traces/byte_source.hpp"

namespace cowatt::traces {

/// Numbers for texts, from 0 in order of first sight, so that a repeated name is held once.
class Names {
 public:
  std::uint32_t number(std::string_view name, ByteSource& source) {
    if (const auto found = numbers_.find(name); found != numbers_.end()) {
      return found->second;
    }
    constexpr std::size_t kOverheadBytes = 100;
    source.keep(name.size() + kOverheadBytes);
    const auto number = static_cast<std::uint32_t>(names_.size());
    numbers_.emplace(*names_.emplace_back(std::make_unique<std::string>(name)), number);
    return number;
  }

  /// `size()` for a name that was never seen.
  [[nodiscard]] std::uint32_t find(std::string_view name) const {
    const auto found = numbers_.find(name);
    return found == numbers_.end() ? static_cast<std::uint32_t>(size()) : found->second;
  }

  [[nodiscard]] const std::string& operator[](std::size_t number) const { return *names_[number]; }
  [[nodiscard]] std::size_t size() const { return names_.size(); }

 private:
  /// The keys point into `names_`, whose texts never move.
  std::vector<std::unique_ptr<std::string>> names_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
};

}  // namespace cowatt::traces
