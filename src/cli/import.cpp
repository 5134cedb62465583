#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <iterator>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "store/sqlite.hpp"
#include "store/store.hpp"
#include "store/trial_table.hpp"

namespace cowatt::cli {
namespace {

struct ImportOptions {
  std::vector<std::string> files;
  std::string db = "cowatt.db";
  bool json = false;
};

void run_import(const ImportOptions& options) {
  std::vector<Trial> trials;
  for (const std::string& file : options.files) {
    std::vector<Trial> found = sqlite::is_database(file) ? Store(file, Store::Mode::read).trials()
                                                         : read_trial_table(file);
    if (found.empty()) {
      std::cerr << fmt::format("warning: {} holds no trials\n", display_name(file));
    }
    std::ranges::move(found, std::back_inserter(trials));
  }

  const std::size_t added = Store(options.db, Store::Mode::write).add(trials);
  const std::size_t known = trials.size() - added;
  if (options.json) {
    const nlohmann::ordered_json summary{{"db", repaired_utf8(options.db)},
                                         {"read", trials.size()},
                                         {"added", added},
                                         {"already_stored", known}};
    std::cout << summary.dump(2) << '\n';
  } else {
    std::cout << fmt::format("Added {} to {}{}.\n", count_of(added, "trial"),
                             display_name(options.db),
                             known == 0 ? "" : fmt::format("; it already held {}", known));
  }
}

}  // namespace

void add_import(CLI::App& app) {
  const auto options = std::make_shared<ImportOptions>();
  CLI::App* command = app.add_subcommand("import", "Add trial tables or other stores to the store");
  command
      ->add_option("files", options->files, "Trial tables (CSV) or stores; all or none are added")
      ->type_name("FILE")
      ->required();
  command->add_option("--db", options->db, "The store, created if absent")
      ->type_name("FILE")
      ->capture_default_str();
  command->add_flag("--json", options->json, "Print the counts as JSON");
  command->footer(
      "A table needs the columns trial, gpu, mechanism, workload, rate_per_s and power_w.\n\n"
      "Example:\n  cowatt import trials.csv other-machine.db");
  command->callback([options] { run_import(*options); });
}

}  // namespace cowatt::cli
