#include "advise/hardware.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt {
namespace {

void check_same_work(std::span<const MachineCost> costs, std::vector<std::string>& warnings) {
  std::map<std::string, const MachineCost*> sized;
  for (const MachineCost& cost : costs) {
    if (cost.parameters.empty()) {
      continue;
    }
    const MachineCost& other = *sized.try_emplace(cost.workload, &cost).first->second;
    if (other.parameters != cost.parameters) {
      throw Error(Fault::input,
                  fmt::format("the work differs: {} ran {}, and {} ran {}", excerpt(other.machine),
                              printable(other.parameters), excerpt(cost.machine),
                              printable(cost.parameters)),
                  "measure the same sizes on each machine");
    }
  }
  const auto differ = [&](auto field) {
    return std::ranges::any_of(costs,
                               [&](const auto& cost) { return cost.*field != costs[0].*field; });
  };
  if (differ(&MachineCost::whole_run)) {
    warnings.emplace_back("a command's whole run is compared with one unit of a trial's work");
  }
  if (differ(&MachineCost::origin)) {
    warnings.emplace_back("not all figures were measured; see each one's origin");
  }
}

/// For a single unit of work. The host counts only if it is known for every GPU.
std::optional<HardwareChoice> choice_of(const MachineCost& cost, bool with_host,
                                        const HardwareQuestion& question) {
  HardwareChoice choice{.machine = cost.machine,
                        .setting = cost.setting,
                        .origin = cost.origin,
                        .time_s = cost.time_s};
  if (cost.uses_gpu && cost.gpu_energy_j) {
    choice.counts = with_host ? "gpu+cpu" : "gpu";
    choice.energy_j = *cost.gpu_energy_j + (with_host ? *cost.cpu_energy_j : 0);
  } else if (!cost.uses_gpu && cost.cpu_energy_j) {
    choice.counts = "cpu";
    choice.energy_j = *cost.cpu_energy_j;
  } else if (question.assumed_w.contains(cost.machine)) {
    choice.counts = "assumed";
    choice.energy_j = question.assumed_w.at(cost.machine) * cost.time_s;
    choice.origin = std::max(cost.origin, Origin::predicted);
  } else {
    return std::nullopt;
  }
  return choice;
}

std::vector<HardwareChoice> choices_of(std::span<const MachineCost> costs,
                                       const HardwareQuestion& question,
                                       std::vector<std::string>& warnings) {
  const bool with_host = std::ranges::all_of(
      costs, [](const MachineCost& cost) { return !cost.gpu_energy_j || cost.cpu_energy_j; });
  std::map<std::pair<std::string, std::string>, std::vector<HardwareChoice>> repeats;
  std::set<std::string> unmetered;
  for (const MachineCost& cost : costs) {
    if (const auto choice = choice_of(cost, with_host, question)) {
      repeats[{cost.machine, cost.setting}].push_back(*choice);
    } else if (unmetered.insert(cost.machine).second) {
      warnings.push_back(fmt::format(
          "left out a run on {}, whose energy was not measured; --watts NAME=W assumes a power",
          excerpt(cost.machine)));
    }
  }
  std::vector<HardwareChoice> choices;
  for (auto& [key, group] : repeats) {
    HardwareChoice mean = *std::ranges::min_element(group, {}, &HardwareChoice::origin);
    std::erase_if(group, [&](const HardwareChoice& one) { return one.origin != mean.origin; });
    mean.time_s = mean.energy_j = 0;
    for (const HardwareChoice& one : group) {
      mean.time_s += question.work * one.time_s / static_cast<double>(group.size());
      mean.energy_j += question.work * one.energy_j / static_cast<double>(group.size());
    }
    mean.in_time = mean.time_s <= question.deadline_s.value_or(mean.time_s) * (1 + 1e-12);
    choices.push_back(mean);
  }
  return choices;
}

}  // namespace

HardwareAdvice advise_hardware(std::span<const MachineCost> costs,
                               const HardwareQuestion& question) {
  HardwareAdvice advice;
  check_same_work(costs, advice.warnings);
  std::vector<HardwareChoice> choices = choices_of(costs, question, advice.warnings);
  if (choices.empty()) {
    throw Error(Fault::input, "no run has a measured energy",
                "measure where the energy can be read, or assume a power with --watts NAME=W");
  }
  if (std::ranges::count(choices, "gpu", &HardwareChoice::counts) > 0 &&
      std::ranges::count(costs, false, &MachineCost::uses_gpu) > 0) {
    advice.warnings.emplace_back("a GPU's energy leaves out its host's, which favours the GPU");
  }

  std::ranges::sort(choices, {}, [](const HardwareChoice& choice) {
    return std::tie(choice.time_s, choice.energy_j, choice.machine, choice.setting);
  });
  for (const HardwareChoice& choice : choices) {
    if (advice.front.empty() || choice.energy_j < advice.front.back().energy_j) {
      advice.front.push_back(choice);
    }
  }
  std::ranges::sort(choices, {}, [](const HardwareChoice& choice) {
    return std::tuple(!choice.in_time, choice.in_time ? choice.energy_j : choice.time_s,
                      choice.time_s, choice.energy_j, choice.machine, choice.setting);
  });
  std::set<std::string> ranked;
  for (const HardwareChoice& choice : choices) {
    if (ranked.insert(choice.machine).second) {
      advice.ranking.push_back(choice);
    }
  }
  if (ranked.size() == 1) {
    advice.warnings.emplace_back(
        "there is only one machine; to tell two of one model apart, give each file as NAME=FILE");
  }
  return advice;
}

}  // namespace cowatt
