#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/output_file.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "store/replace_file.hpp"
#include "store/store.hpp"
#include "store/trial_json.hpp"
#include "store/trial_table.hpp"

namespace cowatt::cli {
namespace {

struct ExportOptions {
  std::string db = "cowatt.db";
  std::string format;
  std::string output = "-";
  bool json = false;
  bool all = false;
};

bool wants_json(const ExportOptions& options) {
  if (options.json && options.format == "csv") {
    throw Error(Fault::input, "--json contradicts --format csv", "give only one of them");
  }
  return options.json || options.format == "json" ||
         (options.format.empty() && lower(options.output).ends_with(".json"));
}

void print(const std::string& table) {
  if (isatty(STDOUT_FILENO) == 0) {
    std::cout << table;
    return;
  }
  for (const std::string& line : split(trim(table), '\n')) {
    std::cout << printable(line) << '\n';
  }
}

void run_export(const ExportOptions& options) {
  const bool json = wants_json(options);
  std::vector<Trial> trials = Store(options.db, Store::Mode::read).trials();
  const std::size_t left_out = std::erase_if(
      trials, [&](const Trial& trial) { return !options.all && trial.status != Status::valid; });

  std::ostringstream table;
  (json ? write_trial_json : write_trial_table)(table, trials);
  if (is_standard_output(options.output)) {
    print(table.str());
  } else {
    refuse_to_overwrite_trials(options.output, options.db, {}, "trials.csv");
    replace_file(options.output, table.str());
    std::cerr << fmt::format("Wrote {} to {}.\n", count_of(trials.size(), "trial"),
                             display_name(options.output));
  }
  if (left_out > 0) {
    std::cerr << fmt::format("warning: left out {}; --all includes them\n",
                             count_of(left_out, "void or superseded trial"));
  } else if (trials.empty()) {
    std::cerr << fmt::format("warning: {} holds no trials\n", display_name(options.db));
  }
}

}  // namespace

void add_export(CLI::App& app) {
  const auto options = std::make_shared<ExportOptions>();
  CLI::App* command = app.add_subcommand("export", "Write the stored trials as a table");
  command->add_option("--db", options->db, "The store")->type_name("FILE")->capture_default_str();
  command->add_option("--format", options->format, "Default: csv, or json if -o ends in .json")
      ->transform(CLI::IsMember({"csv", "json"}, CLI::ignore_case));
  command->add_flag("--json", options->json, "The same as --format json");
  command->add_option("-o,--output", options->output, "Write this file instead of standard output")
      ->type_name("FILE");
  command->add_flag("--all", options->all, "Include void and superseded trials");
  command->footer("Example:\n  cowatt export -o trials.csv    one row per member of each trial");
  command->callback([options] { run_export(*options); });
}

}  // namespace cowatt::cli
