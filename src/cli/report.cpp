#include <fmt/core.h>

#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/goal_options.hpp"
#include "cli/output_file.hpp"
#include "cli/trial_source.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "report/html/figure_json.hpp"
#include "report/plan_json.hpp"
#include "report/study_page/sections.hpp"
#include "store/replace_file.hpp"

namespace cowatt::cli {
namespace {

struct Options {
  TrialSource source;
  GoalOptions goal;
  std::string output = "report.html";
  bool json = false;
};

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
  json["cautions"] = page.cautions;
  json["file"] = options.output;
  json["figures"] = html::figures_json(page);
  return json_text(json);
}

void report(const Options& options, const CLI::App& command) {
  html::require_vega();
  const bool to_stdout = is_standard_output(options.output);
  if (to_stdout && options.json) {
    throw Error(Fault::input, "the page and --json cannot both go to standard output",
                "name a file with -o");
  }
  const TrialSource& source = options.source;
  if (!to_stdout) {
    refuse_to_overwrite_trials(options.output, source.store(), source.tables(), "report.html");
  }
  study_page::Request request{.measured_only = source.measured_only(),
                              .arrival = source.workloads()};
  if (const Goal goal = options.goal.goal();
      command.count("--objective") > 0 || goal_json(goal) != goal_json({})) {
    request.goal = goal;
  }

  Selection selection = source.select();
  const study_page::Findings findings =
      study_page::gather(std::move(selection.trials), source.studies(), request);
  for (const std::string& warning : findings.warnings) {
    std::cerr << "warning: " << warning << '\n';
  }
  html::Page page = study_page::make_page(findings);
  page.cautions = std::move(selection.warnings);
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
