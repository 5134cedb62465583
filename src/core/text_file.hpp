#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace cowatt {

/// The content of a user's text file or pipe, without its byte order mark; UTF-16 becomes UTF-8.
/// Other bytes are left as they are: check what you use with `is_utf8`. Throws an input error that
/// names the file if it is unreadable, binary or larger than `limit_mib`.
[[nodiscard]] std::string read_text_file(const std::filesystem::path& file, std::size_t limit_mib);

/// Whether `text` is well-formed UTF-8 with no NUL.
[[nodiscard]] bool is_utf8(std::string_view text);

/// `text` with U+FFFD for each byte that `is_utf8` objects to.
[[nodiscard]] std::string repaired_utf8(std::string_view text);

/// A user's value for a message: printable, valid UTF-8, and cut short if it is long.
[[nodiscard]] std::string excerpt(std::string_view text);

/// A path for a message: printable and valid UTF-8.
[[nodiscard]] std::string display_name(const std::filesystem::path& file);

}  // namespace cowatt
