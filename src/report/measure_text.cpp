#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "core/text_file.hpp"
#include "core/units.hpp"
#include "report/measure_advice.hpp"
#include "report/measure_report.hpp"
#include "report/table.hpp"

namespace cowatt {
namespace {

using Parts = std::vector<std::string>;

std::string row(std::string_view label, std::string_view text) {
  return text.empty() ? "" : fmt::format("  {:<14}{}\n", label, text);
}

void add(Parts& parts, std::string_view before, std::optional<double> figure,
         std::string_view after) {
  if (figure) {
    parts.push_back(fmt::format("{}{:.0f}{}", before, *figure, after));
  }
}

std::string shown(const std::string& command) { return printable(repaired_utf8(command)); }

std::string time_text(double seconds) {
  return seconds < 1     ? fmt::format("{:.1f} ms", 1e3 * seconds)
         : seconds < 100 ? fmt::format("{:.3f} s", seconds)
                         : duration_text(seconds);
}

std::string with_interval(const Estimate& figure, std::string (*text_of)(double)) {
  return text_of(figure.mean) + (figure.ci ? " ± " + text_of(*figure.ci) : "");
}

std::string power_text(std::optional<double> mean_w, std::optional<double> peak_w,
                       std::optional<double> idle_w = {}) {
  Parts parts;
  add(parts, "", mean_w, " W mean");
  add(parts, "", peak_w, " W peak");
  add(parts, "", parts.empty() ? std::nullopt : idle_w, " W idle");
  return join(parts, ", ");
}

std::string card_rows(const CardInfo& info, const CardCost& card, double time_s) {
  std::string text = row(
      "GPU power", power_text(card.energy_j ? std::optional(*card.energy_j / time_s) : std::nullopt,
                              card.peak_power_w, card.idle_power_w));
  if (const auto bytes = card.presence.peak_memory_bytes; bytes > 0) {
    double capacity_bytes = 0;
    for (const Device& device : info.devices) {
      capacity_bytes += device.memory_bytes;
    }
    text += row("GPU memory", size_text(*bytes) + " peak" +
                                  (capacity_bytes > 0 ? " of " + size_text(capacity_bytes) : ""));
  }
  Parts use;
  add(use, "busy ", card.busy_pct, "%");
  add(use, "SMs ", card.counters.sm_pct, "%");
  add(use, "occupancy ", card.counters.occupancy_pct, "%");
  add(use, "DRAM ", card.counters.dram_pct, "%");
  add(use, "tensor ", card.counters.tensor_pct, "%");
  add(use, "FP32 ", card.counters.fp32_pct, "%");
  add(use, "FP64 ", card.counters.fp64_pct >= 0.5 ? card.counters.fp64_pct : std::nullopt, "%");
  Parts clocks;
  add(clocks, "core ", card.core_mhz, " MHz");
  add(clocks, "memory ", card.mem_mhz, " MHz");
  add(clocks, "at the power limit ", card.capped_pct >= 0.5 ? card.capped_pct : std::nullopt,
      "% of the time");
  return text + row("GPU use", join(use, ", ")) + row("GPU clocks", join(clocks, ", "));
}

std::string gpu_rows(const Measurement& measurement, const CommandSummary& summary) {
  if (summary.counted.empty()) {
    return "";
  }
  const auto lacking = std::ranges::find_if(
      summary.counted, [&](std::size_t card) { return !summary.cards[card].energy_j; });
  std::string text = row(
      "GPU energy", summary.energy_j ? with_interval(*summary.energy_j, energy_text)
                                     : "not measurable: " + summary.cards[*lacking].energy_note);
  if (summary.counted.size() == 1) {
    const std::size_t card = summary.counted.front();
    return text + card_rows(measurement.cards[card], summary.cards[card], summary.time_s.mean);
  }
  text += row("GPU power", power_text(summary.mean_power_w, summary.peak_power_w));
  return text + row("GPU memory", summary.peak_memory_bytes > 0
                                      ? size_text(*summary.peak_memory_bytes) + " peak"
                                      : "");
}

std::string host_rows(const Measurement& measurement, const CommandSummary& summary) {
  std::string text =
      row("Host", fmt::format("{:.2f} cores{}", summary.cores,
                              summary.peak_host_bytes
                                  ? fmt::format(", {} peak", size_text(*summary.peak_host_bytes))
                                  : ""));
  if (summary.cpu_energy_j) {
    text += row("CPU energy",
                with_interval(*summary.cpu_energy_j, energy_text) + ", of the whole packages");
  } else {
    text += row("CPU energy",
                "not measurable: " + (measurement.cpu_energy_lack.empty()
                                          ? "the run was too short for RAPL, or its counter failed"
                                          : measurement.cpu_energy_lack));
  }
  return text + row("GPU and CPU", summary.total_energy_j
                                       ? with_interval(*summary.total_energy_j, energy_text)
                                       : "");
}

std::string card_table(const Measurement& measurement, const CommandSummary& summary) {
  constexpr auto kRight = TextTable::Align::right;
  TextTable table({{"GPU"},
                   {"Model"},
                   {"Energy", kRight},
                   {"Peak", kRight},
                   {"Memory", kRight},
                   {"Busy", kRight},
                   {"SMs", kRight},
                   {"DRAM", kRight},
                   {"Counted"}});
  const auto cell = [](std::optional<double> figure, std::string_view unit) {
    return figure ? fmt::format("{:.0f}{}", *figure, unit) : "-";
  };
  for (std::size_t i = 0; i < summary.cards.size(); ++i) {
    const CardCost& card = summary.cards[i];
    const Presence& presence = card.presence;
    table.add_row({std::to_string(i), measurement.cards[i].name,
                   card.energy_j ? energy_text(*card.energy_j) : "-", cell(card.peak_power_w, " W"),
                   presence.peak_memory_bytes > 0 ? size_text(*presence.peak_memory_bytes) : "-",
                   cell(card.busy_pct, "%"), cell(card.counters.sm_pct, "%"),
                   cell(card.counters.dram_pct, "%"),
                   fmt::format("{}{}", summary.counts(i) ? "yes" : "no",
                               presence.shared ? ", used by others"
                               : presence.used ? ""
                                               : ", unused")});
  }
  return "\n" + table.text(2);
}

std::string advice_text(const Advice& advice, const std::string& heading) {
  std::string text = "\n" + heading;
  for (const std::string& finding : advice.findings) {
    text += "  " + finding + "\n";
  }
  if (advice.judged) {
    text += "\n  Would it save energy? Predicted by rules of thumb:\n";
    for (const auto& [label, lever] : {std::pair{"Sharing", &advice.sharing},
                                       {"Lower clocks", &advice.lower_clocks},
                                       {"Smaller GPU", &advice.smaller_gpu}}) {
      text += row(label, fmt::format("{}: {}", to_string(lever->prospect), lever->reason));
    }
  }
  return text;
}

std::string heading(const Measurement& measurement, const CommandSummary& summary) {
  Parts names;
  for (const std::size_t card : summary.counted) {
    if (const std::string& name = measurement.cards[card].name;
        std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  std::string text = names.empty() ? "measured on the CPU alone"
                     : measurement.origin() == Origin::simulated
                         ? "the GPU's figures are simulated"
                         : fmt::format("measured on {}", printable(join(names, " and ")));
  if (summary.runs > 1) {
    text += fmt::format("; means of {} with 95% intervals", count_of(summary.runs, "run"));
  }
  return fmt::format("{}\n  ({})\n", shown(summary.command), text);
}

std::string command_text(const Measurement& measurement, const CommandSummary& summary) {
  std::string text = heading(measurement, summary);
  if (!summary.complete()) {
    text += row(summary.interrupted ? "Interrupted" : "Failed",
                fmt::format("exit status {}", summary.exit.code));
  }
  text += row("Time", with_interval(summary.time_s, time_text));
  text += gpu_rows(measurement, summary) + host_rows(measurement, summary);
  if (summary.cards.size() > 1) {
    text += card_table(measurement, summary);
  }
  for (const std::size_t card : summary.counted) {
    text += advice_text(
        advise_on(measurement.cards[card], summary.cards[card], summary.time_s.mean, summary.cores),
        summary.counted.size() > 1 ? fmt::format("  On GPU {}:\n", card) : "");
  }
  return text;
}

std::string comparison_text(std::span<const CommandSummary> summaries) {
  const std::vector<Relative> all = compare_commands(summaries);
  if (all.empty()) {
    return "";
  }
  const auto cell = [](const std::optional<Estimate>& figure) {
    return !figure      ? "-"
           : figure->ci ? fmt::format("{:.3f} ± {:.3f}", figure->mean, *figure->ci)
                        : fmt::format("{:.3f}", figure->mean);
  };
  const auto unclear = [](const Estimate& figure) {
    return figure.ci >= std::abs(figure.mean - 1);
  };
  const bool on_cpu = summaries.front().cards.empty();
  TextTable table({{"Command"}, {"Time"}, {on_cpu ? "CPU energy" : "GPU energy"}, {""}});
  bool intervals = true;
  for (const Relative& one : all) {
    const std::optional<Estimate>& energy = on_cpu ? one.cpu_energy : one.energy;
    intervals &= one.command == one.reference || one.time.ci.has_value();
    table.add_row({excerpt(summaries[one.command].command), cell(one.time), cell(energy),
                   one.command == one.reference         ? "best"
                   : unclear(energy.value_or(one.time)) ? "not clearly worse"
                                                        : ""});
  }
  return "\nRelative to the best\n" + table.text(2) +
         (intervals ? "" : "  One run gives no interval: add --runs 5.\n");
}

}  // namespace

std::string measure_text(const Measurement& measurement) {
  const std::vector<CommandSummary> summaries = summarise(measurement);
  std::string text;
  for (const CommandSummary& summary : summaries) {
    text += "\n" + command_text(measurement, summary);
  }
  return text + comparison_text(summaries);
}

}  // namespace cowatt
