#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/goal_options.hpp"
#include "cli/trial_source.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "report/html/figure_json.hpp"
#include "report/plan_json.hpp"
#include "report/study_page/sections.hpp"
#include "store/replace_file.hpp"
#include "store/sqlite.hpp"
#include "store/store.hpp"

namespace cowatt::cli {
namespace {

namespace fs = std::filesystem;

struct Options {
  TrialSource source;
  GoalOptions goal;
  std::string output = "report.html";
  bool json = false;
};

/// The files that `TrialSource` reads.
struct Inputs {
  explicit Inputs(const CLI::App& command)
      : tables(command.get_option("--from")->results()),
        store(command.count("--db") > 0 ? command.get_option("--db")->results().back()
                                        : "cowatt.db") {}

  std::vector<std::string> tables;
  std::string store;
};

void refuse_to_overwrite_data(const std::string& output, const Inputs& inputs) {
  std::error_code ignored;
  const bool is_table = std::ranges::any_of(inputs.tables, [&](const std::string& table) {
    return fs::equivalent(output, table, ignored);
  });
  const fs::path place = fs::weakly_canonical(fs::absolute(output, ignored), ignored);
  const bool is_journal = place == fs::canonical(inputs.store, ignored).concat("-journal");
  if (is_table || is_journal || fs::equivalent(output, inputs.store, ignored) ||
      sqlite::is_database(output)) {
    throw Error(Fault::input,
                fmt::format("-o {} would overwrite {}", display_name(output),
                            is_table ? "the trial table" : "a store"),
                "name another file, such as report.html");
  }
}

std::string as_json(const Options& options, const study_page::Findings& findings,
                    const html::Page& page) {
  const study_page::Verdict& verdict = findings.verdict;
  const auto totals = [](const Totals& own) {
    return nlohmann::ordered_json{{"time_s", own.time_s}, {"energy_j", own.energy_j}};
  };
  auto json = totals(verdict.plan.totals);
  json["origin"] = to_string(findings.origin_of(verdict.plan));
  json["executed"] = findings.executed();
  json["baseline"] = totals(verdict.baseline.totals);
  json["goal"] = goal_json(verdict.goal);
  json["headline"] = page.headline;
  json["file"] = options.output;
  json["figures"] = html::figures_json(page);
  return json_text(json);
}

void report(const Options& options, const CLI::App& command) {
  html::require_vega();
  const bool to_stdout = options.output == "-" || options.output == "/dev/stdout";
  if (to_stdout && options.json) {
    throw Error(Fault::input, "the page and --json cannot both go to standard output",
                "name a file with -o");
  }
  const Inputs inputs(command);
  if (!to_stdout) {
    refuse_to_overwrite_data(options.output, inputs);
  }
  study_page::Request request{.measured_only = options.source.measured_only(),
                              .arrival = options.source.workloads()};
  if (const Goal goal = options.goal.goal();
      command.count("--objective") > 0 || goal_json(goal) != goal_json({})) {
    request.goal = goal;
  }

  std::vector<Trial> trials = options.source.load();
  const auto studies = inputs.tables.empty() ? Store(inputs.store, Store::Mode::read).studies()
                                             : std::vector<std::string>();
  const study_page::Findings findings = study_page::gather(std::move(trials), studies, request);
  for (const std::string& warning : findings.warnings) {
    std::cerr << "warning: " << warning << '\n';
  }
  const html::Page page = study_page::make_page(findings);
  if (to_stdout) {
    std::cout << html::page_html(page);
    return;
  }
  replace_file(options.output, html::page_html(page));
  std::cout << (options.json ? as_json(options, findings, page)
                             : fmt::format("{}\nThese figures are {}. The page is {}\n",
                                           printable(page.headline), page.origin,
                                           display_name(options.output)));
}

}  // namespace

void add_report(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App* command =
      app.add_subcommand("report", "Write the findings as one HTML page that opens offline");
  options->source.add_to(*command);
  options->goal.add_to(*command);
  command->add_option("-o,--output", options->output, "The page (default: report.html)")
      ->type_name("FILE");
  command->add_flag("--json", options->json, "Also print the data of every chart, as JSON");
  command->footer(
      "With no goal options, the page shows the newest finished study of these workloads.\n\n"
      "Examples:\n"
      "  cowatt report triad nbody -o report.html\n"
      "  cowatt report --from examples/h200-study.csv --objective throughput");
  command->callback([options, command] { report(*options, *command); });
}

}  // namespace cowatt::cli
