#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <memory>
#include <optional>

#include "cli/commands.hpp"
#include "cli/goal_options.hpp"
#include "cli/trial_source.hpp"
#include "core/text.hpp"
#include "plan/groups.hpp"
#include "plan/least_latency.hpp"
#include "plan/planner.hpp"
#include "report/plan_json.hpp"
#include "report/plan_text.hpp"

namespace cowatt::cli {
namespace {

constexpr std::array<std::string_view, 1> kStrategies{"optimal"};

struct Options {
  TrialSource source;
  GoalOptions goal;
  std::string strategy = "optimal";
  std::optional<std::string> idle_power;
  bool groups = false;
  bool json = false;
};

struct Answer {
  Goal goal;
  std::string_view strategy;
  std::optional<double> idle_power_w;
  std::size_t trials = 0;
  bool sharing_was_tried = false;
  References references;
  Solution solution;
  /// Present if asked for.
  std::optional<std::vector<Outcome>> groups;
};

std::optional<double> parse_idle_power(const std::optional<std::string>& text) {
  if (!text) {
    return std::nullopt;
  }
  const auto watts = parse_number(*text);
  if (!watts || *watts < 0) {
    throw Error(Fault::input, fmt::format("--idle-power: '{}' is not a power", printable(*text)),
                "give the watts that the GPU draws with no work, such as 125");
  }
  return watts;
}

Answer answer_for(const Options& options) {
  Answer answer{.goal = options.goal.goal(),
                .strategy = kStrategies.at(parse_choice(options.strategy, kStrategies, "strategy")),
                .idle_power_w = parse_idle_power(options.idle_power)};
  const std::vector<Trial> trials = options.source.load();
  const std::vector<Outcome> outcomes = average_repeats(trials);
  answer.trials = trials.size();
  answer.sharing_was_tried = std::ranges::any_of(
      outcomes, [](const Outcome& outcome) { return outcome.configuration.members.size() > 1; });
  answer.references = find_references(outcomes);
  answer.solution = best_plan(outcomes, answer.references, answer.goal);
  if (options.groups) {
    answer.groups = best_groups(outcomes, answer.references, answer.goal);
  }
  if (answer.goal.objective == Objective::latency &&
      answer.references.size() > kMostWorkloadsForExactLatency) {
    std::cerr << "warning: with more than " << kMostWorkloadsForExactLatency
              << " workloads the latency plan comes from a local search, and may not be the best\n";
  }
  return answer;
}

std::string as_json(const Answer& answer) {
  auto json = plan_json(answer.solution.plan, answer.solution.baseline, answer.references,
                        answer.idle_power_w);
  json["strategy"] = answer.strategy;
  json["goal"] = goal_json(answer.goal);
  json["trials"] = answer.trials;
  if (answer.groups) {
    json["groups"] = nlohmann::ordered_json::array();
    for (const Outcome& group : *answer.groups) {
      json["groups"].push_back(outcome_json(group, answer.references, answer.idle_power_w));
    }
  }
  return json_text(json);
}

std::string work_line(const Answer& answer) {
  const PerWorkload& work_s = answer.goal.work_s;
  std::string line =
      fmt::format("{}, each doing what takes it {} s alone",
                  count_of(answer.references.size(), "workload"), work_s.all.value_or(1));
  for (const auto& [workload, seconds] : work_s.named) {
    line += fmt::format("; {}: {} s", printable(workload), seconds);
  }
  return line;
}

std::string as_text(const Answer& answer) {
  const Plan& plan = answer.solution.plan;
  const References& references = answer.references;
  const Totals totals = totals_of(plan);
  const Totals baseline = totals_of(answer.solution.baseline);

  std::string text =
      answer.sharing_was_tried
          ? headline(totals, baseline, shares_gpu(plan))
          : "No trial shares the GPU, so each workload runs alone. 'cowatt study' tries sharing.";
  text += fmt::format("\nThese figures are {}; the plan has not been run.\n\n",
                      computed_label(trials_origin(plan, references)));
  text += fmt::format("GPU:   {} ({})\nGoal:  {}\nWork:  {}\n\n",
                      printable(references.begin()->second.configuration.gpu),
                      count_of(answer.trials, "trial"), describe(answer.goal), work_line(answer));
  text += phases_table(plan, references) + '\n';
  text += totals_table(std::array{NamedTotals{"This plan", totals}}, baseline);
  text += saving_split_line(compare(totals, baseline, answer.idle_power_w));
  if (answer.goal.objective == Objective::latency) {
    text += fmt::format(
        "Latency, the mean of completion time ÷ time alone: {:.2f}, against {:.2f} "
        "back-to-back.\n",
        latency_of(plan, references), latency_of(answer.solution.baseline, references));
  }
  if (answer.groups) {
    text += answer.groups->empty()
                ? "\nNo group was tried, or none is within the slowdown limits.\n"
                : "\nThe best configuration tried for each group:\n" +
                      groups_table(*answer.groups, references);
  }
  return fmt::format("{}\n{}", text, phases_legend());
}

}  // namespace

void add_plan(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App& command =
      *app.add_subcommand("plan", "Find the best way to share the GPU, from recorded trials");
  options->source.add_to(command);
  options->goal.add_to(command);
  command
      .add_option("--strategy", options->strategy, "optimal (the default): the best phased plan")
      ->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--idle-power", [options](const std::string& text) { options->idle_power = text; },
          "The GPU's idle watts, to show how much of the saving is idle power paid once")
      ->type_name("W");
  command.add_flag("--groups", options->groups,
                   "Also list the best configuration tried for each group");
  command.add_flag("--json", options->json, "Print JSON");
  command.footer(
      "Examples:\n"
      "  cowatt plan --from trials.csv --objective energy --min-throughput 1.4\n"
      "  cowatt plan triad nbody --max-slowdown triad=1.1 --work nbody=3");
  command.callback([options] {
    const Answer answer = answer_for(*options);
    std::cout << (options->json ? as_json(answer) : as_text(answer));
  });
}

}  // namespace cowatt::cli
