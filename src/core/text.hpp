#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cowatt {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower(std::string_view text);
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);

/// "1 trial", "2 trials".
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

/// `text` with control characters spelled out, so that a user's text cannot steer a terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// The whole of `text` as a finite number, whatever the locale.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);

/// A remedy for an unknown name: "did you mean 'triad'? Choose from: ..." or "choose from: ...".
[[nodiscard]] std::string suggest(std::string_view name, std::span<const std::string> choices);

/// The position of `text` among `choices`, in any letter case. Throws an input error about an
/// unknown `kind` otherwise.
[[nodiscard]] std::size_t parse_choice(std::string_view text,
                                       std::span<const std::string_view> choices,
                                       std::string_view kind);

/// Sixteen hexadecimal digits that change when `content` does (FNV-1a; not for security).
[[nodiscard]] std::string fingerprint(std::string_view content);

}  // namespace cowatt
