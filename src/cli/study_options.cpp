#include "cli/study_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <type_traits>

#include "core/text.hpp"
#include "plan/strategy.hpp"
#include "workloads/catalog.hpp"
#include "workloads/user/library_workload.hpp"
#include "workloads/user/study_file.hpp"

namespace cowatt::cli {
namespace {

constexpr int kLargestGroup = 4;

/// Adds an option that takes a `Number` from `least` to `most` into `target`.
template <typename Number, typename Target>
CLI::Option* add_number(CLI::App& command, const std::string& name, Target& target, Number least,
                        Number most, const std::string& help) {
  constexpr bool kWhole = std::is_integral_v<Number>;
  const auto take = [&target, name, least, most](const std::string& text) {
    const auto value = parse_number(text);
    if (!value || *value < least || *value > most || (kWhole && !parse_integer(text))) {
      throw Error(
          Fault::input, fmt::format("{} cannot be '{}'", name, printable(text)),
          fmt::format("give a {}number from {} to {}", kWhole ? "whole " : "", least, most));
    }
    target = static_cast<Number>(*value);
  };
  return command.add_option_function<std::string>(name, take, help)->type_name(kWhole ? "N" : "X");
}

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                      const std::string& help) {
  return command.add_option(name, target, help)->allow_extra_args(false);
}

std::vector<Workload> workloads_named(const std::string& argument) {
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

std::vector<int> parse_split(const std::string& text) {
  std::vector<int> counts;
  const auto parts = split(text, ',');
  for (const std::string& part : parts) {
    const auto count = parse_integer(part).value_or(0);
    if (count < 1 || count > 100000 || parts.size() < 2 || parts.size() > kLargestGroup) {
      throw Error(Fault::input, fmt::format("--split cannot be '{}'", printable(text)),
                  "give two to four SM counts with commas between them, such as 48,84");
    }
    counts.push_back(static_cast<int>(count));
  }
  return counts;
}

Budget parse_budget(const std::string& text) {
  const std::string given = lower(trim(text));
  const std::string_view number =
      std::string_view(given).substr(0, given.find_first_not_of("0123456789."));
  const std::string_view unit = trim(std::string_view(given).substr(number.size()));
  if (const auto trials = parse_integer(number); trials && (unit.empty() || unit == "trials")) {
    return {.trials = *trials};
  }
  for (const auto& [name, seconds] : {std::pair("s", 1), {"m", 60}, {"min", 60}, {"h", 3600}}) {
    if (const auto count = parse_number(number); count && *count < 1e9 && unit == name) {
      return {.seconds = *count * seconds};
    }
  }
  throw Error(Fault::input, fmt::format("--budget cannot be '{}'", printable(text)),
              "give a count of trials such as 40, or a time such as 90s or 5min");
}

StudyOptions quick_options() {
  return {.splits = 3,
          .refine_trials = 0,
          .group_trials = 0,
          .window = {.least_s = 0.3, .most_s = 0.3},
          .most_repeats = 1,
          .heating_s = 1,
          .runs = 1,
          .rivals = false};
}

}  // namespace

void StudyArguments::add_to(CLI::App& command) {
  command
      .add_option(
          "workloads", workloads_,
          "Built-ins such as triad or gemm:m=4096 ('cowatt workloads' lists them), TOML study "
          "files, or shared libraries. Default: every built-in")
      ->type_name("WORKLOAD");
  command.add_option("--device", gpu.device, "An index, a UUID, or sim. Default: 0")
      ->type_name("GPU");
  command.add_option("--db", store, "The store. Default: cowatt.db")->type_name("FILE");
  command.add_flag("--quick", quick_, "A coarse profile, short trials, pairs only, and one run");
  command.add_flag("--fresh", fresh_, "Measure again in place of reusing stored trials");
  add_number(command, "--time-limit", time_limit_s, 1.0, 1e7,
             "Stop after this many seconds; the same command resumes");
  command.add_flag("--json", json, "Print JSON");
  goal_.add_to(command);

  std::vector<std::string> names;
  for (const Strategy& strategy : strategies()) {
    names.emplace_back(strategy.name);
  }
  command
      .add_option("--strategy", strategy_,
                  "Who runs with whom: " + join(names, ", ") +
                      " (the default), or all to run each one's plan")
      ->type_name("NAME");
  command
      .add_option("--partition", partition_,
                  "How SMs are divided: none, even, proportional, knee or searched (the default)")
      ->type_name("RULE");

  command.option_defaults()->group("What to try");
  command
      .add_option_function<std::string>(
          "--budget", [this](const std::string& text) { budget_ = text; },
          "The most to spend on searching among groups: trials such as 40, or a time such as 90s")
      ->type_name("N|TIME");
  command.add_flag("--exhaustive", exhaustive_,
                   "Try every pair under streams and at every split before searching");
  add_list(command, "--mechanism", mechanisms_, "streams or green. Default: both")
      ->delimiter(',')
      ->type_name("NAME");
  add_number(command, "--splits", splits_, 1, 200,
             "Evenly spaced splits for each pair; implies --exhaustive. Default: 7");
  add_list(
      command, "--split", given_splits_,
      "Try only these SM counts, such as 48,84 or 32,32,68, in the workloads' order; repeatable")
      ->type_name("SMS");
  add_number(command, "--refine-trials", refine_trials_, 0, 100000,
             "Most trials of pairs at further splits, after an exhaustive survey. Default: 40");
  add_number(command, "--group-trials", group_trials_, 0, 100000,
             "Most trials of groups larger than pairs. Default: 60");
  add_number(command, "--max-group", largest_group_, 2, kLargestGroup,
             "Most workloads in a group, 2 to 4. Default: 3");
  command.add_flag("--priorities", priorities_,
                   "Under streams, also favour each member in turn; implies --exhaustive");
  add_number(command, "--connections", gpu.connections, 1, 32,
             "Hardware work queues (Hyper-Q), 1 to 32. Default: the driver's");

  command.option_defaults()->group("How to measure");
  add_number(command, "--warmup", warmup_s_, 0.0, 3600.0,
             "Seconds discarded at the start of a trial. Default: 0.3");
  add_number(command, "--window", window_s_, kShortestWindowS, 3600.0,
             "Least seconds measured in a trial; an imprecise one gets twice that. Default: 0.5");
  add_number(command, "--precision", precision_pct_, 0.01, 50.0,
             "The 95% interval to aim for, in percent. Default: 1");
  add_number(command, "--repeats", repeats_, 0, 100,
             "Most repeats of each configuration that the plan rests on. Default: 4");
  add_number(command, "--runs", runs_, 0, 100,
             "Runs of the plan and of back-to-back; 0 only plans. Default: 3");
  command.add_flag("--no-rivals", no_rivals_, "Do not also run plain streams and even splits");
  add_number(command, "--timeout", gpu.timeout_s, 0.1, 1e6,
             "Seconds without progress after which a trial is stuck. Default: 30");
  add_number(command, "--seed", seed_, 0, 1000000000, "Seeds the order of trials. Default: 0");
}

std::vector<Workload> StudyArguments::workloads() const {
  std::vector<std::string> arguments = workloads_;
  if (arguments.empty()) {
    for (const Builtin& builtin : builtins()) {
      arguments.push_back(builtin.name);
    }
  }
  std::vector<Workload> all;
  std::set<std::string> names;
  for (const std::string& argument : arguments) {
    for (Workload& workload : workloads_named(argument)) {
      if (!names.insert(workload.name).second) {
        throw Error(Fault::input,
                    fmt::format("in '{}': the workload '{}' is given twice", printable(argument),
                                workload.name),
                    "give it once; for two copies, name them apart in a study file");
      }
      all.push_back(std::move(workload));
    }
  }
  return all;
}

StudyOptions StudyArguments::options() const {
  StudyOptions options = quick_ ? quick_options() : StudyOptions{};
  options.goal = goal_.goal();
  options.streams = options.green = mechanisms_.empty();
  for (const std::string& name : mechanisms_) {
    constexpr std::array<std::string_view, 2> kNames{"streams", "green"};
    (parse_choice(name, kNames, "mechanism") == 0 ? options.streams : options.green) = true;
  }
  for (const std::string& text : given_splits_) {
    options.given_splits.push_back(parse_split(text));
  }
  if (priorities_ && !options.streams) {
    throw Error(Fault::input, "--priorities applies to streams", "add --mechanism streams");
  }
  options.priorities = priorities_;
  options.all_strategies = lower(strategy_) == "all";
  options.strategy = options.all_strategies ? "optimal" : parse_strategy(strategy_).name;
  options.partition = parse_partition(partition_);
  if (options.partition != Partition::searched &&
      !(options.partition == Partition::none ? options.streams : options.green)) {
    throw Error(Fault::input,
                fmt::format("--partition {} needs a mechanism that --mechanism leaves out",
                            to_string(options.partition)),
                "leave out one of the two");
  }
  options.exhaustive = exhaustive_ || priorities_ || splits_;
  if (budget_ && (options.exhaustive || !given_splits_.empty())) {
    throw Error(Fault::input, "--budget bounds the search, and cannot bound a fixed list of trials",
                "leave out --exhaustive, --splits, --split and --priorities, or use --time-limit");
  }
  options.budget = budget_ ? parse_budget(*budget_) : Budget{};
  options.splits = splits_.value_or(options.splits);
  options.refine_trials = refine_trials_.value_or(options.refine_trials);
  options.group_trials = group_trials_.value_or(options.group_trials);
  options.largest_group = largest_group_.value_or(options.largest_group);
  options.window.warmup_s = warmup_s_.value_or(options.window.warmup_s);
  if (window_s_) {
    options.window.least_s = *window_s_;
    options.window.most_s = 2 * *window_s_;
  }
  if (precision_pct_) {
    options.window.precision = *precision_pct_ / 100;
  }
  options.most_repeats = repeats_.value_or(options.most_repeats);
  options.runs = runs_.value_or(options.runs);
  options.rivals = options.rivals && !no_rivals_;
  options.fresh = fresh_;
  options.seed = seed_ ? *seed_ : options.seed;
  return options;
}

}  // namespace cowatt::cli
