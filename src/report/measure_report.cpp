#include "report/measure_report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cowatt {
namespace {

/// Below this, what the edges of a run add to its energy can pass a few percent.
constexpr double kRoughS = 1;

std::optional<Estimate> ratio_of(const std::optional<Estimate>& a,
                                 const std::optional<Estimate>& b) {
  return a && b ? std::optional(ratio(*a, *b)) : std::nullopt;
}

std::vector<std::string> card_warnings(const Measurement& measurement,
                                       const CommandSummary& summary, std::size_t position) {
  const CardCost& card = summary.cards[position];
  const std::string name =
      measurement.cards.size() > 1 ? fmt::format("GPU {}", position) : "the GPU";
  std::vector<std::string> warnings;
  if (card.presence.shared) {
    warnings.push_back(
        fmt::format("another program used {}, and the energy, power and counters include it; "
                    "nvidia-smi lists the processes",
                    name));
  } else if (!card.presence.listed) {
    warnings.push_back(
        fmt::format("the driver does not list the processes on {}, so others may go unseen", name));
  }
  if (card.presence.left_behind) {
    warnings.push_back(fmt::format(
        "the command left a process on {}, whose later work is not counted; make it wait", name));
  }
  if (!measurement.cards_named && measurement.cards.size() > 1 &&
      (card.presence.presumed || (!card.presence.used && card.presence.joined))) {
    warnings.push_back(fmt::format(
        "{} is counted because work began there during the run, which may have been another's; "
        "name the GPUs with --device",
        name));
  }
  if (measurement.cards[position].devices.front().mig()) {
    warnings.push_back(
        fmt::format("{} is in MIG mode, and its energy is that of all its instances", name));
  }
  if (card.energy_j && !card.energy_note.empty()) {
    warnings.push_back(fmt::format("{}, so the energy of {} is from samples of its power",
                                   card.energy_note, name));
  }
  return warnings;
}

}  // namespace

std::vector<Relative> compare_commands(std::span<const CommandSummary> summaries) {
  std::vector<std::size_t> complete;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    if (summaries[i].complete()) {
      complete.push_back(i);
    }
  }
  if (complete.size() < 2) {
    return {};
  }
  const auto energy_j = [&](std::size_t i) {
    return summaries[i].cards.empty() ? summaries[i].cpu_energy_j : summaries[i].energy_j;
  };
  const bool by_energy =
      std::ranges::all_of(complete, [&](std::size_t i) { return energy_j(i).has_value(); });
  const std::size_t best = std::ranges::min(complete, {}, [&](std::size_t i) {
    return by_energy ? energy_j(i)->mean : summaries[i].time_s.mean;
  });
  std::vector<Relative> all;
  for (const std::size_t i : complete) {
    Relative one{i, best, ratio(summaries[i].time_s, summaries[best].time_s),
                 ratio_of(summaries[i].energy_j, summaries[best].energy_j),
                 ratio_of(summaries[i].cpu_energy_j, summaries[best].cpu_energy_j)};
    if (i == best) {
      one.time.ci.reset();
      one.energy = one.energy ? std::optional(one.time) : std::nullopt;
      one.cpu_energy = one.cpu_energy ? std::optional(one.time) : std::nullopt;
    }
    all.push_back(one);
  }
  return all;
}

std::vector<std::string> measure_warnings(const Measurement& measurement) {
  std::vector<std::string> warnings;
  const auto add = [&](const std::string& warning) {
    if (std::ranges::count(warnings, warning) == 0) {
      warnings.push_back(warning);
    }
  };
  for (const CommandSummary& summary : summarise(measurement)) {
    for (const std::size_t card : summary.counted) {
      std::ranges::for_each(card_warnings(measurement, summary, card), add);
    }
    if (summary.energy_j && summary.time_s.mean < kRoughS) {
      add(fmt::format("the energy of a run under {:g} s is rough; give the command more work",
                      kRoughS));
    }
  }
  return warnings;
}

}  // namespace cowatt
