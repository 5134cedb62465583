#include "plan/goal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace cowatt {
namespace {

constexpr std::array<std::string_view, 4> kObjectives{"energy", "throughput", "edp", "latency"};
constexpr double kLeastWorkS = 1e-6;
constexpr double kMostWorkS = 1e9;

void check_numbers(const PerWorkload& values, std::string_view option, bool (*sensible)(double),
                   const std::string& remedy) {
  if (values.all && !sensible(*values.all)) {
    throw Error(Fault::input, fmt::format("{} {} is out of range", option, *values.all), remedy);
  }
  for (const auto& [workload, value] : values.named) {
    if (!sensible(value)) {
      throw Error(Fault::input,
                  fmt::format("{} {}={} is out of range", option, printable(workload), value),
                  remedy);
    }
  }
}

void check_names(const PerWorkload& values, std::string_view option,
                 std::span<const std::string> workloads) {
  for (const auto& [workload, value] : values.named) {
    if (std::ranges::find(workloads, workload) == workloads.end()) {
      throw Error(Fault::input,
                  fmt::format("{} names '{}', which is not among the workloads", option,
                              printable(workload)),
                  printable(suggest(workload, workloads)));
    }
  }
}

}  // namespace

std::string_view to_string(Objective objective) {
  return kObjectives.at(static_cast<std::size_t>(objective));
}

Objective parse_objective(std::string_view text) {
  return static_cast<Objective>(parse_choice(text, kObjectives, "objective"));
}

void validate(const Goal& goal) {
  check_numbers(
      goal.work_s, "--work", [](double x) { return x >= kLeastWorkS && x <= kMostWorkS; },
      fmt::format("give seconds at the reference rate, from {:g} to {:g}", kLeastWorkS,
                  kMostWorkS));
  check_numbers(
      goal.max_slowdown, "--max-slowdown", [](double x) { return std::isfinite(x) && x >= 1; },
      "give a factor of 1 or more: 1.1 lets work take 10% longer than it does alone");
  check_numbers(
      {.all = goal.min_throughput}, "--min-throughput",
      [](double x) { return std::isfinite(x) && x > 0; },
      "give a factor above 0: 1.4 asks for 1.4 times the speed of back-to-back");
  check_numbers(
      goal.max_p99_s, "--max-p99", [](double x) { return std::isfinite(x) && x > 0; },
      "give a time above 0, such as 400us");
}

void validate(const Goal& goal, std::span<const std::string> workloads) {
  validate(goal);
  check_names(goal.work_s, "--work", workloads);
  check_names(goal.max_slowdown, "--max-slowdown", workloads);
  check_names(goal.max_p99_s, "--max-p99", workloads);
}

}  // namespace cowatt
