#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <iterator>
#include <memory>
#include <nlohmann/json.hpp>

#include "advise/sweep_defects.hpp"
#include "cli/commands.hpp"
#include "cli/parsed_option.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "core/units.hpp"
#include "store/foreign_file.hpp"
#include "store/store.hpp"

namespace cowatt::cli {
namespace {

struct ImportOptions {
  std::vector<std::string> files;
  std::string db = "cowatt.db";
  ImportFormat format;
  bool keep_defects = false;
  bool json = false;
};

/// A trial table and a store state each trial's status themselves, so they only get the warning.
void flag_defects(ImportedFile& file, bool keep) {
  const bool mark = file.kind == ImportedFile::Kind::sweep && !keep;
  for (const SweepDefect& defect : find_sweep_defects(file.trials)) {
    file.warnings.push_back("defective sweep: " + defect.description);
    if (!mark) {
      continue;
    }
    file.warnings.back() += fmt::format("; marked {} as disturbed, which --keep-defects prevents",
                                        count_of(defect.trials.size(), "trial"));
    for (const std::size_t position : defect.trials) {
      Trial& trial = file.trials[position];
      trial.status = Status::disturbed;
      trial.note += (trial.note.empty() ? "" : "; ") + defect.label;
    }
  }
}

std::string log_text(const Trial& trial) {
  return fmt::format("'{}' on {}: {} in {}, {:.1f} W mean (measured)\n",
                     excerpt(trial.configuration.members.front().workload),
                     excerpt(trial.configuration.gpu), energy_text(trial.power_w * *trial.window_s),
                     duration_text(*trial.window_s), trial.power_w);
}

void run_import(const ImportOptions& options) {
  std::vector<Trial> trials;
  std::vector<std::string> warnings;
  std::string logs_text;
  nlohmann::ordered_json logs = nlohmann::ordered_json::array();
  for (const std::string& name : options.files) {
    ImportedFile file = import_file(name, options.format);
    flag_defects(file, options.keep_defects);
    if (file.trials.empty()) {
      warnings.push_back(display_name(name) + " holds no trials");
    }
    for (const std::string& warning : file.warnings) {
      warnings.push_back(display_name(name) + ": " + warning);
    }
    if (file.kind == ImportedFile::Kind::log) {
      const Trial& trial = file.trials.front();
      logs_text += log_text(trial);
      logs.push_back({{"file", repaired_utf8(name)},
                      {"time_s", *trial.window_s},
                      {"energy_j", trial.power_w * *trial.window_s},
                      {"power_w", trial.power_w}});
    }
    std::ranges::move(file.trials, std::back_inserter(trials));
  }
  for (const std::string& warning : warnings) {
    std::cerr << "warning: " << warning << '\n';
  }

  const std::size_t added = Store(options.db, Store::Mode::write).add(trials);
  const std::size_t known = trials.size() - added;
  if (options.json) {
    const nlohmann::ordered_json summary{
        {"db", repaired_utf8(options.db)}, {"read", trials.size()}, {"added", added},
        {"already_stored", known},         {"logs", logs},          {"warnings", warnings}};
    std::cout << summary.dump(2) << '\n';
  } else {
    std::cout << logs_text
              << fmt::format("Added {} to {}{}.\n", count_of(added, "trial"),
                             display_name(options.db),
                             known == 0 ? "" : fmt::format("; it already held {}", known));
  }
}

}  // namespace

void add_import(CLI::App& app) {
  const auto options = std::make_shared<ImportOptions>();
  CLI::App* command =
      app.add_subcommand("import", "Add trial tables, stores, sweeps or power logs to the store");
  command
      ->add_option("files", options->files, "Tables (CSV), stores or logs; all or none are added")
      ->type_name("FILE")
      ->required();
  command->add_option("--db", options->db, "The store, created if absent")
      ->type_name("FILE")
      ->capture_default_str();
  ImportFormat& format = options->format;
  command->add_option("--gpu", format.gpu, "The GPU model, for a sweep or log that names none")
      ->type_name("MODEL");
  command
      ->add_option("--workload", format.workload, "Likewise. For a log, default: the file's name")
      ->type_name("NAME");
  command
      ->add_option("--map", format.map,
                   "Which column of a sweep holds one of cowatt's; may be repeated")
      ->type_name("OURS=YOURS")
      ->allow_extra_args(false);
  command->add_flag("--keep-defects", options->keep_defects,
                    "Leave a sweep's suspect trials valid");
  add_positive(*command, "--work", format.work, "Units of work done during a log. Default: 1");
  add_parsed(*command, "--interval", "TIME", "Between a log's samples, such as 100ms",
             [&format](const std::string& text) { format.interval_s = parse_span(text); });
  command->add_option("--index", format.index, "Which GPU of a log: its index, UUID or bus id")
      ->type_name("N");
  command->add_flag("--trim", format.trim, "Leave out the idle time at both ends of a log");
  command->add_flag("--json", options->json, "Print the counts as JSON");
  command->footer(
      "A trial table needs the columns trial, gpu, mechanism, workload, rate_per_s and power_w.\n"
      "A log of 'nvidia-smi --query-gpu=... --format=csv' or 'dcgmi dmon' becomes one trial.\n\n"
      "Example:\n  cowatt import trials.csv other-machine.db\n"
      "  cowatt import power.csv --gpu A100 --workload train --work 5000 --trim\n"
      "  cowatt import sweep.csv --gpu V100 --map workload=app --map locked_core_mhz=clock \\\n"
      "      --map time_s=run_time --map power_w=power");
  command->callback([options] { run_import(*options); });
}

}  // namespace cowatt::cli
