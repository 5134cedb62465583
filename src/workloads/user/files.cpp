#include "workloads/user/files.hpp"

#include <fmt/core.h>

#include <fstream>
#include <set>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace cowatt {
namespace {

namespace fs = std::filesystem;

Error unreadable(const fs::path& file, const std::string& why) {
  return {Fault::input, fmt::format("cannot read {}: {}", printable(file.string()), why),
          "check the path and the file's permissions; paths in a study file are relative to its "
          "folder"};
}

/// Appends whatever `line` holds between double quotes or angle brackets.
void add_quoted(std::string_view line, std::vector<std::string>& names) {
  std::size_t open = line.find_first_of("\"<");
  while (open != std::string_view::npos) {
    const std::size_t close = line.find(line[open] == '<' ? '>' : '"', open + 1);
    if (close != std::string_view::npos) {
      names.emplace_back(line.substr(open + 1, close - open - 1));
    }
    open = line.find_first_of("\"<", open + 1);
  }
}

void add_quoted_in_directives(std::string_view text, std::vector<std::string>& names) {
  bool continued = false;
  for (const std::string& line : split(text, '\n')) {
    const bool directive = continued || line.find('#') != std::string::npos;
    if (directive) {
      add_quoted(line, names);
    }
    continued = directive && trim(line).ends_with('\\');
  }
}

}  // namespace

std::uintmax_t user_file_bytes(const fs::path& file) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (!error && !fs::is_regular_file(status)) {
    throw unreadable(file, "it is not a regular file");
  }
  const std::uintmax_t bytes = fs::file_size(file, error);
  if (error) {
    throw unreadable(file, lower(error.message()));
  }
  return bytes;
}

std::string read_user_file(const fs::path& file) {
  std::string content(user_file_bytes(file), '\0');
  std::ifstream in(file, std::ios::binary);
  if (!in.read(content.data(), static_cast<std::streamsize>(content.size()))) {
    throw unreadable(file, in.is_open() ? "reading failed" : "it cannot be opened");
  }
  return content;
}

std::string fingerprint_with_headers(const fs::path& source, std::span<const fs::path> folders,
                                     std::span<const std::string> options) {
  std::string digests;
  std::vector<fs::path> pending{source};
  std::set<fs::path> seen;
  while (!pending.empty()) {
    const fs::path file = pending.back();
    pending.pop_back();
    std::error_code ignored;
    if (!seen.insert(fs::canonical(file, ignored)).second) {
      continue;
    }
    const std::string text = read_user_file(file);
    digests += fingerprint(text);

    std::vector<std::string> names;
    add_quoted_in_directives(text, names);
    for (const std::string& option : options) {
      add_quoted(option, names);
    }
    std::vector<fs::path> searched{file.parent_path()};
    searched.insert(searched.end(), folders.begin(), folders.end());
    for (const std::string& name : names) {
      for (const fs::path& folder : searched) {
        if (fs::is_regular_file(folder / name, ignored)) {
          pending.push_back(folder / name);
        }
      }
    }
  }
  return fingerprint(digests);
}

}  // namespace cowatt
