#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"
#include "core/timestamp.hpp"
#include "core/units.hpp"
#include "report/hardware_report.hpp"
#include "report/start_report.hpp"
#include "report/table.hpp"

namespace cowatt {
namespace {

constexpr auto kRight = TextTable::Align::right;

/// Four digits, and no exponent for a large number.
std::string figure(double value) {
  return std::abs(value) >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

std::string time_text(double seconds) {
  return seconds < 1 ? figure(1e3 * seconds) + " ms" : duration_text(seconds);
}

std::string joules_text(double joules) {
  return joules < 100 ? figure(joules) + " J" : energy_text(joules);
}

std::string choices_text(const std::vector<HardwareChoice>& choices, double work) {
  TextTable table({{"Machine"},
                   {"Setting"},
                   {"Time", kRight},
                   {"Energy", kRight},
                   {"Power", kRight},
                   {"Work per kJ", kRight},
                   {"Energy of"},
                   {"Origin"},
                   {""}});
  for (const HardwareChoice& choice : choices) {
    table.add_row({choice.machine, choice.setting.empty() ? "default" : choice.setting,
                   time_text(choice.time_s), joules_text(choice.energy_j),
                   fmt::format("{:.0f} W", choice.energy_j / choice.time_s),
                   figure(1e3 * work / choice.energy_j), choice.counts,
                   std::string(to_string(choice.origin)), choice.in_time ? "" : "too slow"});
  }
  return table.text(2);
}

std::string verdict(const std::vector<HardwareChoice>& ranking) {
  const HardwareChoice& best = ranking.front();
  const std::string name = printable(best.machine);
  if (!best.in_time) {
    return fmt::format("No machine meets the deadline. The fastest is {}.\n", name);
  }
  if (ranking.size() == 1 || !ranking[1].in_time) {
    return fmt::format("{} is the only choice.\n", name);
  }
  return fmt::format("{} takes the least energy, {:.1f}% less than {}.\n", name,
                     100 * (1 - best.energy_j / ranking[1].energy_j),
                     printable(ranking[1].machine));
}

std::string payback_text(const PaybackQuestion& question, const std::vector<Payback>& paybacks) {
  const std::string heading =
      fmt::format("\nReplacing {}, busy {:g} h a day, at {:g} per kWh (predicted{}):\n",
                  printable(question.old_machine), question.hours_per_day, question.price_per_kwh,
                  question.idle_w.empty() ? "; idle power is not counted" : "");
  if (paybacks.empty()) {
    return heading + "  No other machine with a price meets the deadline.\n";
  }
  TextTable table({{"By"},
                   {"Count", kRight},
                   {"Outlay", kRight},
                   {"kWh saved a year", kRight},
                   {"Saved a year", kRight},
                   {"Pays back"}});
  for (const Payback& payback : paybacks) {
    table.add_row({payback.machine, figure(payback.count), figure(payback.outlay),
                   figure(payback.kwh_saved_per_year), figure(payback.saved_per_year),
                   !payback.years       ? "never"
                   : *payback.years > 0 ? fmt::format("in {:.1f} years", *payback.years)
                                        : "at once"});
  }
  return heading + table.text(2);
}

}  // namespace

std::string hardware_text(const HardwareReport& report) {
  const HardwareQuestion& question = report.question;
  std::string text = fmt::format(
      "{:g} x {}{}, by work per joule:\n", question.work, printable(join(report.workloads, " or ")),
      question.deadline_s ? " within " + time_text(*question.deadline_s) : "");
  text += choices_text(report.advice.ranking, question.work) + verdict(report.advice.ranking);
  text +=
      "\nThe Pareto front of time and energy:\n" + choices_text(report.advice.front, question.work);
  return report.replacement ? text + payback_text(*report.replacement, report.paybacks) : text;
}

std::string start_text(const StartReport& report) {
  const StartAdvice& advice = report.advice;
  const bool carbon = report.kind == GridSeries::Kind::carbon;
  TextTable table({{""},
                   {"Start"},
                   {"End"},
                   {carbon ? "g CO2 per kWh" : "Price per kWh", kRight},
                   {!report.kw ? ""
                    : carbon   ? "g CO2"
                               : "Cost",
                    kRight}});
  for (const auto& [label, start] :
       {std::pair{"Best", advice.best}, {"Earliest", advice.first}, {"Worst", advice.worst}}) {
    table.add_row({label, utc_text(start.start_s),
                   utc_text(start.start_s + report.question.duration_s), figure(start.per_kwh),
                   report.kw ? figure(*report.total(start)) : ""});
  }
  std::string gain = "No later start is better";
  if (advice.best.start_s > advice.first.start_s) {
    gain = fmt::format(
        "Waiting {} for it saves {}", duration_text(advice.best.start_s - advice.first.start_s),
        advice.first.per_kwh > 0 && advice.best.per_kwh >= 0
            ? fmt::format("{:.1f}%", 100 * (1 - advice.best.per_kwh / advice.first.per_kwh))
            : figure(advice.first.per_kwh - advice.best.per_kwh) + " per kWh");
  }
  return fmt::format("Start at {}. {} (predicted from {}).\n{}", utc_text(advice.best.start_s),
                     gain, count_of(static_cast<std::size_t>(advice.starts), "possible start"),
                     table.text(2));
}

}  // namespace cowatt
