#include "workloads/user/command_workload.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/shell.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "device/monitor.hpp"
#include "workloads/user/files.hpp"
#include "workloads/user/progress_reader.hpp"

namespace cowatt {
namespace {

namespace fs = std::filesystem;

/// Other files may be the command's outputs, which change with every run.
bool is_source(const fs::path& file) {
  constexpr std::array<std::string_view, 8> kEndings{".py", ".sh",   ".jl",  ".r",
                                                     ".js", ".yaml", ".yml", ".toml"};
  std::error_code ignored;
  return fs::is_regular_file(file, ignored) && access(file.c_str(), R_OK) == 0 &&
         (access(file.c_str(), X_OK) == 0 ||
          std::ranges::count(kEndings, lower(file.extension().string())) > 0);
}

std::string source_hash(const Command& command) {
  constexpr std::uintmax_t kMostReadBytes = 64 << 20;
  // The variables may hold secrets, so the store gets only their fingerprint.
  std::string text = command.folder;
  for (const auto& [name, value] : command.variables) {
    text += fmt::format("\n{}={}", name, value);
  }
  for (const ShellWord& word : shell_words(command.line)) {
    if (const fs::path file = fs::path(command.folder) / word.text; is_source(file)) {
      const std::uintmax_t bytes = user_file_bytes(file);
      text +=
          bytes > kMostReadBytes
              ? fmt::format("\n{} {}", bytes, fs::last_write_time(file).time_since_epoch().count())
              : '\n' + fingerprint(read_user_file(file));
    }
  }
  return fingerprint(text);
}

std::string name_after(std::string_view line) {
  constexpr std::size_t kLongest = 40;
  constexpr std::size_t kDigits = 6;
  std::string name = repaired_utf8(printable(line));
  if (name.size() <= kLongest) {
    return name;
  }
  std::string start = name.substr(0, kLongest - kDigits - 1);
  while (!is_utf8(start)) {
    start.pop_back();
  }
  return start + '~' + fingerprint(line).substr(0, kDigits);
}

std::map<std::string, std::string> read_variables(const TomlValue& table) {
  std::map<std::string, std::string> variables;
  for (const std::string& name : table.keys()) {
    const TomlValue value = table.require(name, "");
    if (name.empty() || printable(name) != name || name.find('=') != std::string::npos) {
      throw value.error(fmt::format("'{}' cannot name a variable", excerpt(name)),
                        R"(write them as env = { BATCH = "32" })");
    }
    if (name == "CUDA_VISIBLE_DEVICES" || name == kMpsPipeVariable ||
        name == "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE") {
      throw value.error(fmt::format("cowatt sets {} itself", name),
                        "remove it, and use --device, --mechanism or --mps-shares");
    }
    variables[name] = value.free_text();
  }
  return variables;
}

}  // namespace

Workload command_workload(Command command) {
  const std::string line(trim(command.line));
  if (line.empty()) {
    throw Error(Fault::input, "the command is empty", "give a line such as 'python train.py'");
  }
  if (std::error_code ignored; !fs::is_directory(command.folder, ignored)) {
    throw Error(Fault::input, fmt::format("there is no folder {}", display_name(command.folder)),
                "create it, or name another");
  }
  command.folder = fs::canonical(command.folder).string();
  static_cast<void>(ProgressReader(command.progress));
  return {.name = name_after(line),
          .parameters = repaired_utf8(printable(
              fmt::format("{}{},progress={}", kCommandParameter, line, command.progress))),
          .source_hash = source_hash(command),
          .set_up = [](Compute&) { return std::unique_ptr<Kernel>(); },
          .command = std::move(command)};
}

Workload command_workload(const TomlValue& entry, const std::filesystem::path& file) {
  entry.allow_only({"name", "command", "progress", "env", "folder"});
  Command command{.line = entry.require("command", "").free_text(),
                  .folder = fs::absolute(file).parent_path().string()};
  if (const auto progress = entry.find("progress")) {
    command.progress = progress->text();
    progress->placed([&] { static_cast<void>(ProgressReader(command.progress)); });
  }
  if (const auto variables = entry.find("env")) {
    command.variables = read_variables(*variables);
  }
  if (const auto folder = entry.find("folder")) {
    command.folder = folder->path().string();
  }
  return entry.placed([&] { return command_workload(command); });
}

}  // namespace cowatt
