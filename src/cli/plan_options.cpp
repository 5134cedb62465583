#include "cli/plan_options.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "core/units.hpp"

namespace cowatt::cli {
namespace {

[[noreturn]] void refuse(std::string_view option, std::string_view text, std::string_view kind,
                         const std::string& remedy) {
  throw Error(Fault::input, fmt::format("{}: '{}' is not {}", option, printable(text), kind),
              remedy);
}

}  // namespace

void PlanOptions::add_to(CLI::App& command) {
  const auto add_optional = [&](const std::string& name, std::optional<std::string>& value,
                                const std::string& type, const std::string& help) {
    command
        .add_option_function<std::string>(
            name, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type);
  };
  command
      .add_option("--strategy", strategy_,
                  "Who runs with whom: see below (default optimal), or all to compare them")
      ->type_name("NAME");
  command
      .add_option("--partition", partition_,
                  "How a group divides the SMs: none, even, proportional, knee or searched (the "
                  "default)")
      ->type_name("RULE");
  add_optional("--max-group", max_group_, "N",
               "Run at most 2, 3 or 4 together (default: 3, or any group that was tried)");
  add_optional("--memory", memory_, "SIZE",
               "Run together only what fits in this much GPU memory, such as 80GiB");
  command.add_option("--seed", seed_, "For random choices (default 0)")->type_name("N");
  add_optional("--idle-power", idle_power_, "W",
               "The GPU's idle watts, to show how much of the saving is idle power paid once");
}

std::vector<Strategy> PlanOptions::strategies() const {
  if (lower(strategy_) == "all") {
    return cowatt::strategies();
  }
  try {
    return {parse_strategy(strategy_)};
  } catch (const Error& error) {
    throw Error(Fault::input, error.what(), error.remedy() + ", or all");
  }
}

Scope PlanOptions::scope() const {
  const auto seed = parse_integer(seed_);
  if (!seed || *seed < 0) {
    refuse("--seed", seed_, "a seed", "give a whole number from 0 up");
  }
  const auto largest = parse_integer(max_group_.value_or("3"));
  if (!largest || *largest < 2 || *largest > 4) {
    refuse("--max-group", *max_group_, "a size of group", "give 2, 3 or 4");
  }
  return {.largest_group = static_cast<int>(*largest),
          .larger_if_known = !max_group_,
          .seed = static_cast<std::uint64_t>(*seed)};
}

std::optional<double> PlanOptions::memory_bytes() const {
  const auto bytes = memory_ ? parse_with_unit(*memory_, kSizeUnits) : std::nullopt;
  if (memory_ && bytes.value_or(0) <= 0) {
    refuse("--memory", *memory_, "a size", "give an amount and its unit, such as 80GiB or 24GB");
  }
  return bytes;
}

std::optional<double> PlanOptions::idle_power_w() const {
  const auto watts = idle_power_ ? parse_number(*idle_power_) : std::nullopt;
  if (idle_power_ && watts.value_or(-1) < 0) {
    refuse("--idle-power", *idle_power_, "a power",
           "give the watts that the GPU draws with no work, such as 125");
  }
  return watts;
}

}  // namespace cowatt::cli
