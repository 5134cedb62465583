#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace cowatt::cli {

/// If the arguments are those of the subcommand `name` and hold "--", moves what follows that into
/// `program`. Returns how many are left to parse.
inline int take_program(const std::string& name, int argc, char** argv,
                        std::optional<std::vector<std::string>>& program) {
  const std::vector<std::string> words(argv, argv + argc);
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.end() || words[1] != name) {
    return argc;
  }
  program.emplace(dashes + 1, words.end());
  return static_cast<int>(dashes - words.begin());
}

}  // namespace cowatt::cli
