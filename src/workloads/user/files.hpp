#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace cowatt {

/// Both throw an input error unless `file` is a regular file; `read_user_file` also if it is not
/// readable.
[[nodiscard]] std::uintmax_t user_file_bytes(const std::filesystem::path& file);
[[nodiscard]] std::string read_user_file(const std::filesystem::path& file);

/// A fingerprint of `source` and of the headers that it may include from beside the including file
/// or from `folders`. It errs towards too many: conditions are ignored, and a file counts as soon
/// as any preprocessor line or any of the compiler's `options` quotes its name.
[[nodiscard]] std::string fingerprint_with_headers(const std::filesystem::path& source,
                                                   std::span<const std::filesystem::path> folders,
                                                   std::span<const std::string> options);

}  // namespace cowatt
