#include "cli/goal_options.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace cowatt::cli {
namespace {

double number_in(std::string_view text, std::string_view option, const std::string& remedy) {
  const auto number = parse_number(text);
  if (!number) {
    throw Error(Fault::input, fmt::format("{}: '{}' is not a number", option, printable(text)),
                remedy);
  }
  return *number;
}

double time_in(std::string_view text, std::string_view option, const std::string& remedy) {
  const auto seconds = parse_with_unit(text, kShortTimeUnits);
  if (!seconds) {
    throw Error(Fault::input,
                fmt::format("{}: '{}' is not a time in ns, us, ms or s", option, printable(text)),
                remedy);
  }
  return *seconds;
}

/// A workload's name may hold '=' itself, as in gemm:m=4096, so the number follows the last one.
PerWorkload per_workload(const std::vector<std::string>& arguments, std::string_view option,
                         std::string_view example = "1.5",
                         decltype(&number_in) value_in = number_in) {
  const std::string remedy =
      fmt::format("write {0} {1} for all workloads, or {0} NAME={1} for one", option, example);
  PerWorkload values;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.rfind('=');
    const bool named = equals != std::string::npos;
    const std::string name = named ? argument.substr(0, equals) : "";
    if (named && name.empty()) {
      throw Error(Fault::input,
                  fmt::format("{}: '{}' names no workload", option, printable(argument)), remedy);
    }
    const double value = value_in(named ? argument.substr(equals + 1) : argument, option, remedy);
    if (named ? values.named.contains(name) : values.all.has_value()) {
      throw Error(Fault::input,
                  fmt::format("{} is given twice for {}", option,
                              named ? fmt::format("'{}'", printable(name)) : "all workloads"),
                  "keep one of them");
    }
    if (named) {
      values.named[name] = value;
    } else {
      values.all = value;
    }
  }
  return values;
}

}  // namespace

void GoalOptions::add_to(CLI::App& command) {
  command.add_option("--objective", objective_, "energy (the default), throughput, edp or latency")
      ->type_name("NAME");
  command
      .add_option("--max-slowdown", max_slowdown_,
                  "Slow no workload, or not the one named, by more than X; may be repeated")
      ->type_name("[NAME=]X")
      ->allow_extra_args(false);
  command
      .add_option("--max-p99", max_p99_,
                  "Keep the 99th percentile of an iteration's time within TIME, such as "
                  "decode=400us; may be repeated")
      ->type_name("[NAME=]TIME")
      ->allow_extra_args(false);
  command
      .add_option_function<std::string>(
          "--min-throughput", [this](const std::string& text) { min_throughput_ = text; },
          "Finish at least X times as fast as back-to-back")
      ->type_name("X");
  command
      .add_option("--work", work_,
                  "Work for each workload, or the one named, in seconds alone (default 1); may be "
                  "repeated")
      ->type_name("[NAME=]S")
      ->allow_extra_args(false);
}

Goal GoalOptions::goal() const {
  Goal goal{.objective = parse_objective(objective_),
            .work_s = per_workload(work_, "--work"),
            .max_slowdown = per_workload(max_slowdown_, "--max-slowdown"),
            .max_p99_s = per_workload(max_p99_, "--max-p99", "400us", time_in)};
  if (min_throughput_) {
    goal.min_throughput =
        number_in(*min_throughput_, "--min-throughput", "give a factor, such as 1.4");
  }
  validate(goal);
  return goal;
}

}  // namespace cowatt::cli
