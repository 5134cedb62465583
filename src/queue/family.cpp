#include "queue/family.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/shell.hpp"
#include "core/text.hpp"

namespace cowatt::queue {
namespace {

bool is_script(std::string_view word) {
  constexpr std::array kEndings{".py", ".sh", ".jl", ".r", ".lua", ".js", ".ipynb"};
  const std::string name = lower(word);
  return std::ranges::any_of(kEndings,
                             [&](const char* ending) { return name.ends_with(ending); }) ||
         (word.starts_with("./") && word.find_first_of("./", 2) == std::string_view::npos);
}

bool is_flag(std::string_view word) { return word.starts_with('-') && !parse_number(word); }

/// `before` is the word before it in the same simple command.
std::string shape_of(const std::string& word, std::string_view before) {
  // A module or code says what runs, and a folder what the names after it mean.
  if ((before == "-m" || before == "-c" || before == "cd") && !parse_number(word)) {
    return word;
  }
  if (const std::size_t equals = word.find('='); equals != std::string::npos) {
    return word.substr(0, equals + 1);
  }
  if (is_flag(word)) {
    // "-j4" holds its value.
    return word.starts_with("--") ? word : word.substr(0, word.find_first_of("0123456789"));
  }
  const bool value = (is_flag(before) && before != "--" && before.find('=') == std::string::npos) ||
                     word.find_first_of("0123456789. ") != std::string::npos;
  return value && !is_script(word) ? "#" : word;
}

}  // namespace

std::string family_of(std::string_view command) {
  std::vector<std::string> shapes;
  std::string before;
  bool program_seen = false;
  bool redirected = false;
  for (const ShellWord& word : shell_words(command)) {
    if (word.is_operator) {
      redirected = word.text.find_first_of("<>") != std::string::npos;
      program_seen = program_seen && redirected;
      shapes.push_back(word.text);
    } else if (redirected) {
      redirected = false;
    } else if (!program_seen && word.text.find('=') == std::string::npos) {
      program_seen = true;
      shapes.push_back(word.text);
    } else {
      shapes.push_back(shape_of(word.text, before));
    }
    before = word.text;
  }
  return join(shapes, " ");
}

}  // namespace cowatt::queue
