#include "core/shell.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"

namespace cowatt {
namespace {

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

std::string quoted(std::string_view word) {
  std::string text = "'";
  for (const char letter : word) {
    text += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  }
  return text + "'";
}

constexpr std::string_view kBlanks = " \t\r";
constexpr std::string_view kOperators = ";&|<>()\n";

/// Takes one word off the front of `line`.
std::string take_word(std::string_view& line) {
  std::string word;
  char quote = 0;
  for (; !line.empty(); line.remove_prefix(1)) {
    const char letter = line.front();
    if (quote == 0 && (is_among(letter, kBlanks) || is_among(letter, kOperators))) {
      break;
    }
    if (letter == '\\' && line.size() > 1 &&
        (quote == 0 || (quote == '"' && is_among(line[1], "\"\\$`")))) {
      line.remove_prefix(1);
      word += line.front();
    } else if (quote == 0 ? is_among(letter, "'\"") : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      word += letter;
    }
  }
  return word;
}

}  // namespace

std::string shell_quote(std::string_view word) {
  const bool plain = !word.empty() && std::ranges::all_of(word, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || is_among(letter, "_-+=/.,:@%");
  });
  return plain ? std::string(word) : quoted(word);
}

std::string shell_line(std::span<const std::string> words) {
  std::vector<std::string> parts;
  for (const std::string& word : words) {
    // A first word with '=' would be read as an assignment.
    parts.push_back(parts.empty() && is_among('=', word) ? quoted(word) : shell_quote(word));
  }
  return join(parts, " ");
}

std::vector<ShellWord> shell_words(std::string_view line) {
  std::vector<ShellWord> words;
  while (!line.empty()) {
    if (is_among(line.front(), kBlanks)) {
      line.remove_prefix(1);
    } else if (line.front() == '#') {
      line.remove_prefix(std::min(line.find('\n'), line.size()));
    } else if (is_among(line.front(), kOperators)) {
      const std::size_t length = std::min(line.find_first_not_of(kOperators), line.size());
      words.push_back({std::string(line.substr(0, length)), true});
      line.remove_prefix(length);
    } else {
      words.push_back({take_word(line)});
    }
  }
  return words;
}

}  // namespace cowatt
