#include "cli/study_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <type_traits>

#include "cli/choices.hpp"
#include "core/text.hpp"
#include "plan/strategy.hpp"
#include "sharing/processes.hpp"
#include "workloads/catalog.hpp"
#include "workloads/user/command_workload.hpp"
#include "workloads/user/study_file.hpp"

namespace cowatt::cli {
namespace {

constexpr std::array<std::string_view, 6> kMechanisms{"streams", "green", "timeslice",
                                                      "mps",     "mig",   "all"};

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

std::size_t count_commands(std::span<const Workload> workloads) {
  return std::ranges::count_if(workloads,
                               [](const Workload& one) { return one.command.has_value(); });
}

/// Programs are less even than kernels, and dear to start.
void fit_to_commands(StudyOptions& options, bool quick) {
  options.window.warmup_s = quick ? 0.5 : 1;
  options.window.least_s = options.window.most_s = quick ? 1 : 3;
  options.most_repeats = quick ? 0 : 1;
  options.runs = 1;
}

}  // namespace

void StudyArguments::add_to(CLI::App& command) {
  command
      .add_option(
          "workloads", workloads_,
          "Built-ins such as triad or gemm:m=4096 ('cowatt workloads' lists them), TOML study "
          "files, or shared libraries. Default: every built-in")
      ->type_name("WORKLOAD");
  add_list(command, "--command", commands_, "A line for the shell, as a workload; repeatable")
      ->type_name("LINE");
  add_list(command, "--progress", patterns_,
           "A regular expression for the output that shows progress, such as 'step (\\d+)': one "
           "for all commands, or one each. Default: count whole runs")
      ->type_name("PATTERN");
  command.add_option("--device", gpu_.device, "An index, a UUID, or sim. Default: 0")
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
  add_list(command, "--mechanism", mechanisms_,
           "With commas between; all leaves out mig. Default: streams,green, or all if there are "
           "commands")
      ->delimiter(',')
      ->type_name(one_of(kMechanisms));
  command.add_flag("--mps-shares", mps_shares_,
                   "Also try the MPS thread shares that pass the canary. Shares can make cuBLAS "
                   "return wrong results");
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
  command.add_flag("--protect-l2", protect_l2_,
                   "Also keep each member's hot buffer in L2 in turn; implies --exhaustive");
  add_number(command, "--connections", gpu_.connections, 1, 32,
             "Hardware work queues (Hyper-Q), 1 to 32. Default: the driver's");

  command.option_defaults()->group("Clocks");
  command.add_flag("--apply", apply_,
                   "Choose clocks too, and allow changes to the GPU's settings until the end");
  settings_.add_to(command);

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
  add_number(
      command, "--timeout", timeout_s_, 0.1, 1e6,
      "Seconds without progress after which a trial is stuck. Default: 30, or 120 for a command");
  add_number(command, "--seed", seed_, 0, 1000000000, "Seeds the order of trials. Default: 0");
}

std::vector<Workload> StudyArguments::workloads() const {
  std::vector<std::string> arguments = workloads_;
  if (arguments.empty() && commands_.empty()) {
    for (const Builtin& builtin : default_suite()) {
      arguments.push_back(builtin.name);
    }
  }
  std::vector<Workload> all;
  std::set<std::string> names;
  const auto add = [&](const std::string& argument, Workload workload) {
    if (!names.insert(workload.name).second) {
      throw Error(Fault::input,
                  fmt::format("in '{}': the workload '{}' is given twice", printable(argument),
                              workload.name),
                  "give it once; for two copies, name them apart in a study file");
    }
    all.push_back(std::move(workload));
  };
  for (const std::string& argument : arguments) {
    for (Workload& workload : workloads_named(argument)) {
      add(argument, std::move(workload));
    }
  }
  if (patterns_.size() > std::min<std::size_t>(1, commands_.size()) &&
      patterns_.size() != commands_.size()) {
    throw Error(Fault::input,
                fmt::format("--progress is given {} for {} of --command",
                            count_of(patterns_.size(), "time"), count_of(commands_.size(), "use")),
                "give it once for all, or once for each, with '' to count whole runs");
  }
  for (std::size_t i = 0; i < commands_.size(); ++i) {
    const std::string pattern = patterns_.empty() ? "" : patterns_[i % patterns_.size()];
    add("--command", command_workload({.line = commands_[i], .progress = pattern, .folder = "."}));
  }
  return all;
}

GpuOptions StudyArguments::gpu() const {
  GpuOptions gpu = gpu_;
  gpu.timeout_s = timeout_s_.value_or(gpu.timeout_s);
  return gpu;
}

std::optional<tune::Scope> StudyArguments::settings() const {
  if (!apply_ && settings_.given()) {
    throw Error(Fault::input, "studying clocks changes the GPU's settings while it runs",
                std::string("allow that with --apply") + kWithoutSettings);
  }
  if (apply_ && names_mechanism("mig")) {
    throw Error(Fault::input, "the instances of a card in MIG mode share its clocks",
                "leave out --apply");
  }
  return apply_ ? std::optional(settings_.scope()) : std::nullopt;
}

bool StudyArguments::names_mechanism(std::string_view name) const {
  return std::ranges::count(mechanisms_, name,
                            [](const std::string& text) { return lower(trim(text)); }) > 0;
}

std::set<Mechanism> StudyArguments::mechanisms(std::span<const Workload> workloads) const {
  const std::size_t commands = count_commands(workloads);
  std::set<Mechanism> chosen;
  for (const std::string& text : mechanisms_) {
    if (const auto name = kMechanisms.at(parse_choice(text, kMechanisms, "mechanism"));
        name != "all") {
      chosen.insert(parse_mechanism(name));
    }
  }
  if (mechanisms_.empty() || names_mechanism("all")) {
    chosen.insert({Mechanism::streams, Mechanism::green});
    if (commands > 0 || !mechanisms_.empty()) {
      chosen.insert({Mechanism::timeslice, Mechanism::mps});
    }
  }
  if (chosen.contains(Mechanism::mig) && chosen.size() > 1) {
    throw Error(Fault::input, "mig needs a card in MIG mode, and the other mechanisms a whole one",
                "study mig apart; with the same store, the report compares them all");
  }
  if (commands > 0 && std::ranges::none_of(chosen, needs_processes)) {
    throw Error(Fault::input, "a command cannot run on streams or in a green context",
                "add --mechanism timeslice or mps");
  }
  if (commands > 0 && workloads.size() - commands < 2) {
    std::erase_if(chosen, std::not_fn(needs_processes));
  }
  if (mps_shares_ && !chosen.contains(Mechanism::mps)) {
    throw Error(Fault::input, "--mps-shares applies to MPS", "add --mechanism mps");
  }
  return chosen;
}

std::optional<CrewOptions> StudyArguments::crew(std::span<const Workload> workloads) const {
  CrewOptions crew{.mechanisms = mechanisms(workloads),
                   .mps_optional = !names_mechanism("mps"),
                   .mps_shares = mps_shares_};
  std::erase_if(crew.mechanisms, std::not_fn(needs_processes));
  crew.command_timeout_s = timeout_s_.value_or(crew.command_timeout_s);
  return crew.mechanisms.empty() ? std::nullopt : std::optional(crew);
}

StudyOptions StudyArguments::options(std::span<const Workload> workloads) const {
  StudyOptions options = quick_ ? quick_options() : StudyOptions{};
  options.goal = goal_.goal();
  if (count_commands(workloads) > 0) {
    fit_to_commands(options, quick_);
  }
  const std::set<Mechanism> chosen = mechanisms(workloads);
  const bool processes = std::ranges::any_of(chosen, needs_processes);
  options.streams = chosen.contains(Mechanism::streams);
  options.green = chosen.contains(Mechanism::green);
  for (const std::string& text : given_splits_) {
    options.given_splits.push_back(parse_split(text));
  }
  if (priorities_ && !options.streams) {
    throw Error(Fault::input, "--priorities applies to streams", "add --mechanism streams");
  }
  options.priorities = priorities_;
  options.protect_l2 = protect_l2_;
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
  if (processes && budget_) {
    throw Error(Fault::input, "--budget cannot bound a study in processes, which tries every pair",
                "use --time-limit, --max-group 2 or --quick");
  }
  if (processes && !options.green && !given_splits_.empty()) {
    throw Error(Fault::input, "--split applies to green contexts",
                "leave it out, or study two kernels or more with --mechanism green too");
  }
  options.exhaustive = exhaustive_ || priorities_ || protect_l2_ || splits_ || processes;
  if (budget_ && (options.exhaustive || !given_splits_.empty())) {
    throw Error(Fault::input, "--budget bounds the search, and cannot bound a fixed list of trials",
                "leave out --exhaustive, --splits, --split, --priorities and --protect-l2, or use "
                "--time-limit");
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
