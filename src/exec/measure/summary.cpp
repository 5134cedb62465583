#include "exec/measure/summary.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "exec/measure/means.hpp"

namespace cowatt {
namespace {

using Runs = std::span<const RunCost>;

/// Empty unless every run has the figure: the others' mean would be biased.
template <typename Figure>
std::optional<Estimate> estimate_of(Runs runs, Figure figure) {
  std::vector<double> samples;
  for (const RunCost& run : runs) {
    const std::optional<double> sample = figure(run);
    if (!sample) {
      return std::nullopt;
    }
    samples.push_back(*sample);
  }
  return estimate(samples);
}

/// Empty if there is no card, or one lacks the figure.
template <typename Figure>
std::optional<double> sum_of(std::span<const CardCost> cards, std::span<const std::size_t> counted,
                             Figure figure) {
  double sum = 0;
  for (const std::size_t card : counted) {
    const std::optional<double> value = figure(cards[card]);
    if (!value) {
      return std::nullopt;
    }
    sum += *value;
  }
  return counted.empty() ? std::nullopt : std::optional(sum);
}

Presence presence_over(Runs runs, std::size_t card) {
  Presence all;
  Mean startup_s;
  for (const RunCost& run : runs) {
    const Presence& one = run.cards[card].presence;
    for (const auto flag : {&Presence::used, &Presence::presumed, &Presence::shared,
                            &Presence::joined, &Presence::left_behind}) {
      all.*flag |= one.*flag;
    }
    all.listed &= one.listed;
    all.peak_memory_bytes = std::max(all.peak_memory_bytes, one.peak_memory_bytes);
    startup_s.add(one.startup_s);
  }
  all.startup_s = startup_s.value();
  return all;
}

CardCost card_over(Runs runs, std::size_t card) {
  CardCost all{.presence = presence_over(runs, card)};
  for (const auto figure : {&CardCost::idle_power_w, &CardCost::power_limit_w, &CardCost::busy_pct,
                            &CardCost::capped_pct, &CardCost::core_mhz, &CardCost::mem_mhz}) {
    Mean mean;
    for (const RunCost& run : runs) {
      mean.add(run.cards[card].*figure);
    }
    all.*figure = mean.value();
  }
  MeanCounters counters;
  for (const RunCost& run : runs) {
    const CardCost& one = run.cards[card];
    counters.add(one.counters, run.time_s);
    all.peak_power_w = std::max(all.peak_power_w, one.peak_power_w);
    all.peak_temperature_c = std::max(all.peak_temperature_c, one.peak_temperature_c);
    all.energy_source = std::max(all.energy_source, one.energy_source);
    if (all.energy_note.empty() || !one.energy_j) {
      all.energy_note = one.energy_note;
    }
  }
  all.counters = counters.value();
  if (const auto energy_j =
          estimate_of(runs, [&](const RunCost& run) { return run.cards[card].energy_j; })) {
    all.energy_j = energy_j->mean;
  }
  return all;
}

/// A host's other GPUs, idle or busy with others' work, are no cost of the command's.
std::vector<std::size_t> cards_to_count(std::span<const CardCost> cards, bool named) {
  const auto those = [&](auto wanted) {
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < cards.size(); ++i) {
      if (wanted(cards[i].presence)) {
        positions.push_back(i);
      }
    }
    return positions;
  };
  auto counted = those([&](const Presence& one) { return named || one.used; });
  if (counted.empty()) {
    // The work may have been done by a process that is no descendant, as with 'docker run'.
    counted = those([](const Presence& one) { return one.joined; });
  }
  if (counted.empty() && !cards.empty()) {
    const auto quiet = those([](const Presence& one) { return !one.shared; });
    counted = {quiet.empty() ? 0 : quiet.front()};
  }
  return counted;
}

CommandSummary summarise(const CommandCost& command, bool cards_named) {
  std::vector<RunCost> runs;
  std::ranges::copy_if(command.runs, std::back_inserter(runs), &RunCost::complete);
  if (runs.empty()) {
    runs = command.runs;
  }
  CommandSummary all{
      .command = command.command,
      .runs = runs.size(),
      .exit = command.runs.back().exit,
      .interrupted = command.runs.back().interrupted,
      .time_s = *estimate_of(runs, [](const RunCost& run) { return run.time_s; }),
      .cpu_energy_j = estimate_of(runs, [](const RunCost& run) { return run.cpu_energy_j; })};
  all.cores =
      estimate_of(runs, [](const RunCost& run) { return run.exit.cpu_s; })->mean / all.time_s.mean;
  all.peak_host_bytes = std::ranges::max(runs, {}, &RunCost::peak_host_bytes).peak_host_bytes;
  for (std::size_t card = 0; card < runs.front().cards.size(); ++card) {
    all.cards.push_back(card_over(runs, card));
  }
  all.counted = cards_to_count(all.cards, cards_named);
  all.energy_j = estimate_of(runs, [&](const RunCost& run) { return all.energy_of(run); });
  if (all.energy_j) {
    all.mean_power_w = all.energy_j->mean / all.time_s.mean;
  }
  all.peak_power_w =
      sum_of(all.cards, all.counted, [](const CardCost& card) { return card.peak_power_w; });
  all.peak_memory_bytes = sum_of(
      all.cards, all.counted, [](const CardCost& card) { return card.presence.peak_memory_bytes; });
  if (all.energy_j && all.cpu_energy_j) {
    all.total_energy_j = estimate_of(
        runs, [&](const RunCost& run) { return *all.energy_of(run) + *run.cpu_energy_j; });
  }
  return all;
}

}  // namespace

bool CommandSummary::counts(std::size_t card) const {
  return std::ranges::count(counted, card) > 0;
}

std::optional<double> CommandSummary::energy_of(const RunCost& run) const {
  return sum_of(run.cards, counted, [](const CardCost& card) { return card.energy_j; });
}

std::vector<CommandSummary> summarise(const Measurement& measurement) {
  std::vector<CommandSummary> summaries;
  for (const CommandCost& command : measurement.commands) {
    if (!command.runs.empty()) {
      summaries.push_back(summarise(command, measurement.cards_named));
    }
  }
  return summaries;
}

std::optional<JobRecord> solo_record(const Measurement& measurement, const CommandSummary& summary,
                                     const std::string& folder) {
  if (!summary.complete() || summary.counted.size() != 1) {
    return std::nullopt;
  }
  const CardInfo& info = measurement.cards[summary.counted.front()];
  const CardCost& card = summary.cards[summary.counted.front()];
  const Presence& presence = card.presence;
  if (info.devices.front().mig() || presence.shared || presence.left_behind) {
    return std::nullopt;
  }
  return JobRecord{.command = summary.command,
                   .folder = folder,
                   .gpu = info.name,
                   .origin = info.origin,
                   .alone = true,
                   .time_s = summary.time_s.mean,
                   .memory_bytes = presence.peak_memory_bytes,
                   .host_memory_bytes = summary.peak_host_bytes,
                   .cores = summary.cores,
                   .startup_s = presence.startup_s,
                   .energy_j = card.energy_j,
                   .busy_pct = card.busy_pct,
                   .counters = card.counters};
}

}  // namespace cowatt
