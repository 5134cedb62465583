#include "cli/output_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/error.hpp"
#include "core/text_file.hpp"
#include "store/sqlite.hpp"

namespace cowatt::cli {

bool is_standard_output(std::string_view output) {
  return output == "-" || output == "/dev/stdout";
}

void refuse_to_overwrite_trials(const std::string& output, const std::string& store,
                                std::span<const std::string> tables, std::string_view example,
                                std::string_view flag) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const auto is_output = [&](const std::string& file) {
    return fs::equivalent(output, file, ignored);
  };
  const auto place_of = [&](const std::string& file) {
    return fs::weakly_canonical(fs::absolute(file, ignored), ignored);
  };
  const bool is_table = std::ranges::any_of(tables, is_output);
  const fs::path place = place_of(output);
  if (is_table || is_output(store) || place == place_of(store) ||
      place == place_of(store).concat("-journal") || sqlite::is_database(output)) {
    throw Error(Fault::input,
                fmt::format("{} {} would overwrite {}", flag, display_name(output),
                            is_table ? "the trial table" : "a store"),
                fmt::format("name another file, such as {}", example));
  }
}

void require_writable(const std::string& output) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path file = output;
  const fs::path target = fs::exists(file, ignored) ? file : ("." / file).parent_path() / ".";
  if (fs::is_directory(file, ignored) || access(target.c_str(), W_OK) != 0) {
    throw Error(Fault::input, fmt::format("cannot write {}", display_name(file)),
                "give -o a file in a folder that you can write to");
  }
}

}  // namespace cowatt::cli
