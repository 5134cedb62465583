#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cowatt {

/// Changes to a process's environment. An empty value removes the variable.
using Variables = std::map<std::string, std::optional<std::string>>;

/// `word` as a POSIX shell reads it back, quoted only if need be.
[[nodiscard]] std::string shell_quote(std::string_view word);
/// The command line that runs `words`.
[[nodiscard]] std::string shell_line(std::span<const std::string> words);

struct ShellWord {
  /// Without its quotes. Nothing is expanded.
  std::string text;
  /// A run of unquoted `;`, `&`, `|`, `<`, `>`, parentheses or newlines.
  bool is_operator = false;

  bool operator==(const ShellWord&) const = default;
};

/// The words of a command line, up to a comment. It is for recognising commands, not for running
/// them, and accepts any text.
[[nodiscard]] std::vector<ShellWord> shell_words(std::string_view line);

}  // namespace cowatt
