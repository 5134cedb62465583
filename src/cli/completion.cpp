#include <algorithm>
#include <filesystem>
#include <iostream>
#include <memory>
#include <utility>

#include "cli/bundle.hpp"
#include "cli/commands.hpp"
#include "core/shell.hpp"
#include "core/text.hpp"
#include "placement/solve.hpp"
#include "plan/strategy.hpp"
#include "report/plan_json.hpp"
#include "workloads/catalog.hpp"

namespace cowatt::cli {
namespace {

using Words = std::vector<std::string>;

struct Options {
  std::string shell;
  bool json = false;
};

template <typename Table>
Words names_in(const Table& table) {
  Words names;
  for (const auto& row : table) {
    names.emplace_back(row.name);
  }
  return names;
}

template <typename Enum>
Words names_up_to(Enum last) {
  Words names;
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    names.emplace_back(to_string(static_cast<Enum>(i)));
  }
  return names;
}

/// Empty if `option` takes a file or any text.
Words values_of(const CLI::Option& option) {
  const std::string name = option.get_name();
  const std::string type = option.get_type_name();
  if (name == "--strategy") {
    Words names = names_in(strategies());
    names.emplace_back("all");
    return names;
  }
  if (name == "--objective") {
    return names_up_to(Objective::latency);
  }
  if (name == "--partition" && type == "RULE") {
    return names_up_to(Partition::searched);
  }
  if (name == "--solver") {
    return names_in(placement::solvers());
  }
  // Placeholders, such as N|TIME, are in capitals.
  if (type.find('|') != std::string::npos && type == lower(type)) {
    return split(type, '|');
  }
  if (type == "WORKLOAD") {
    return names_in(builtins());
  }
  if (type == "SHELL") {
    return names_in(completion_scripts());
  }
  if (type == "GPU") {
    return {"sim"};
  }
  // CLI::IsMember describes itself as {a,b}.
  const std::size_t open = type.find('{');
  return open != std::string::npos && type.ends_with('}')
             ? split(type.substr(open + 1, type.size() - open - 2), ',')
             : Words();
}

Words files_here() {
  Words names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(".", ignored)) {
    // The shell would take any other character for its own.
    if (std::string name = entry.path().filename();
        name.front() != '.' && shell_quote(name) == name) {
      names.push_back(std::move(name));
    }
  }
  return names;
}

std::vector<const CLI::App*> subcommands_of(const CLI::App& command) {
  return command.get_subcommands([](const CLI::App* one) { return !one->get_group().empty(); });
}

/// What may follow `before`, the words after the program's name, whatever `word` begins with.
Words candidates(const CLI::App& app, std::span<const std::string> before, std::string_view word) {
  const CLI::App* command = &app;
  const CLI::Option* waiting = nullptr;
  for (const std::string& one : before) {
    if (one == "--") {
      return {};
    }
    // bash makes three words of --name=value.
    if (one == "=" || std::exchange(waiting, nullptr) != nullptr) {
      continue;
    }
    const auto below = subcommands_of(*command);
    if (const auto found = std::ranges::find(below, one, &CLI::App::get_name);
        found != below.end()) {
      command = *found;
    } else if (const CLI::Option* option = command->get_option_no_throw(one);
               one.starts_with('-') && option != nullptr && option->get_items_expected_max() > 0) {
      waiting = option;
    }
  }
  if (waiting != nullptr) {
    return values_of(*waiting);
  }
  Words words;
  for (const CLI::App* below : subcommands_of(*command)) {
    words.push_back(below->get_name());
  }
  for (const CLI::Option* option : command->get_options()) {
    if (option->get_positional()) {
      const Words values = values_of(*option);
      std::ranges::copy(values, std::back_inserter(words));
      // A workload may be a file, and the shell offers those only if nothing else matches.
      if (option->get_type_name() == "WORKLOAD" &&
          std::ranges::any_of(values, [&](const auto& one) { return one.starts_with(word); })) {
        std::ranges::move(files_here(), std::back_inserter(words));
      }
    } else if (word.starts_with('-') && !option->get_group().empty()) {
      for (const std::string& name : option->get_lnames()) {
        words.push_back("--" + name);
      }
    }
  }
  return words;
}

}  // namespace

bool complete(const CLI::App& app, int argc, char** argv) {
  const Words words(argv, argv + argc);
  if (words.size() < 3 || words[1] != "--complete") {
    return false;
  }
  const std::string& word = words.back();
  for (const std::string& one : candidates(app, std::span(words).subspan(2, argc - 3), word)) {
    if (one.starts_with(word)) {
      std::cout << one << '\n';
    }
  }
  return true;
}

void add_completion(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App& command =
      *app.add_subcommand("completion", "Print the script with which a shell completes commands");
  command.add_option("shell", options->shell, "bash, fish or zsh")->type_name("SHELL")->required();
  command.add_flag("--json", options->json, "Print JSON");
  command.footer(
      "Examples, for ~/.bashrc, ~/.zshrc and config.fish:\n"
      "  eval \"$(cowatt completion bash)\"\n"
      "  eval \"$(cowatt completion zsh)\"\n"
      "  cowatt completion fish | source");
  command.callback([options] {
    const std::vector<BundledFile> scripts = completion_scripts();
    std::vector<std::string_view> shells(scripts.size());
    std::ranges::transform(scripts, shells.begin(), &BundledFile::name);
    const auto& [shell, script] = scripts.at(parse_choice(options->shell, shells, "shell"));
    std::cout << (options->json ? json_text({{"shell", shell}, {"script", script}})
                                : std::string(script));
  });
}

}  // namespace cowatt::cli
