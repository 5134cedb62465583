#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "placement/machine.hpp"
#include "support/paths.hpp"

namespace cowatt::test {

/// The public traces; the folder may be absent.
inline std::filesystem::path public_traces() {
  const char* data = std::getenv("COWATT_DATA");
  return (data == nullptr ? source_dir() / "../shared/data" : std::filesystem::path(data)) /
         "traces";
}

inline placement::Tier tier(std::string name, std::int64_t capacity_bytes, double bytes_per_s) {
  return {std::move(name), capacity_bytes, {bytes_per_s}, {bytes_per_s}};
}

}  // namespace cowatt::test
