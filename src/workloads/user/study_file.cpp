#include "workloads/user/study_file.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "core/text.hpp"
#include "workloads/catalog.hpp"
#include "workloads/user/command_workload.hpp"
#include "workloads/user/library_workload.hpp"
#include "workloads/user/source_workload.hpp"
#include "workloads/user/toml_value.hpp"

namespace cowatt {
namespace {

Workload read_kind(const TomlValue& entry, const std::filesystem::path& study_file) {
  if (const auto builtin = entry.find("builtin")) {
    entry.allow_only({"name", "builtin"});
    const std::string spec = builtin->text();
    return builtin->placed([&] { return builtin_workload(spec); });
  }
  if (const auto library = entry.find("library")) {
    entry.allow_only({"name", "library", "options"});
    const std::filesystem::path file = library->path();
    const auto given = entry.find("options");
    const std::string options = given ? given->text() : "";
    return library->placed([&] { return library_workload(file, options); });
  }
  if (entry.find("command")) {
    return command_workload(entry, study_file);
  }
  if (entry.find("source")) {
    return source_workload(entry);
  }
  std::vector<std::string> keys = source_keys();
  keys.insert(keys.end(), {"builtin", "library", "command", "progress", "env", "folder"});
  entry.allow_only(keys);
  throw entry.error("the workload does not say what to run",
                    R"(add builtin = "triad", source = "kernel.cu", library = "libkernel.so" or )"
                    R"(command = "python train.py")");
}

Workload read_workload(const TomlValue& entry, const std::filesystem::path& study_file) {
  Workload workload = read_kind(entry, study_file);
  if (const auto name = entry.find("name")) {
    workload.name = name->text();
    if (workload.name.empty() || trim(workload.name) != workload.name) {
      throw name->error(fmt::format("'{}' cannot name a workload", workload.name),
                        "give a name that is not empty and has no blank at either end");
    }
  }
  workload.set_up = [set_up = std::move(workload.set_up), place = entry.place()](Compute& compute) {
    try {
      return set_up(compute);
    } catch (const Stuck&) {
      throw;  // Callers tell it from other errors by its type.
    } catch (const Error& failure) {
      throw failure.at(place);
    }
  };
  return workload;
}

std::vector<Workload> read_argument(const std::string& argument) {
  const std::string name = lower(argument);
  if (name.ends_with(".toml")) {
    return read_study_file(argument);
  }
  if (name.ends_with(".so") || name.find(".so.") != std::string::npos) {
    return {library_workload(argument)};
  }
  if (name.ends_with(".cu")) {
    throw Error(Fault::input, fmt::format("{} has no launch shape or buffers", printable(argument)),
                "describe them in a TOML study file, and name that (see docs/your-kernels.md)");
  }
  return {builtin_workload(argument)};
}

}  // namespace

std::vector<Workload> read_study_file(const std::filesystem::path& file) {
  const TomlValue root = TomlValue::parse(file);
  root.allow_only({"workload"});
  const auto entries = root.find("workload");
  if (!entries || entries->list().empty()) {
    throw root.error("the study file lists no workload",
                     R"(add the lines [[workload]] and builtin = "triad")");
  }
  std::vector<Workload> workloads;
  std::map<std::string, std::string> places;
  for (const TomlValue& entry : entries->list()) {
    Workload workload = read_workload(entry, file);
    const TomlValue named = entry.find("name").value_or(entry);
    if (const auto [first, added] = places.emplace(workload.name, named.place()); !added) {
      throw named.error(
          fmt::format("the name '{}' is already used at {}", workload.name, first->second),
          "give each workload a different 'name'");
    }
    workloads.push_back(std::move(workload));
  }
  return workloads;
}

std::vector<Workload> workloads_named(const std::string& argument) {
  std::vector<Workload> workloads = read_argument(argument);
  for (Workload& workload : workloads) {
    workload.argument = argument;
  }
  return workloads;
}

}  // namespace cowatt
