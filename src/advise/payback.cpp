#include "advise/payback.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace cowatt {
namespace {

constexpr double kDayS = 86400;
constexpr double kDaysPerYear = 365;
constexpr double kJoulesPerKwh = 3.6e6;

double value_or_zero(const std::map<std::string, double>& values, const std::string& machine) {
  return values.contains(machine) ? values.at(machine) : 0;
}

}  // namespace

std::vector<Payback> find_paybacks(const HardwareAdvice& advice, const PaybackQuestion& question) {
  const HardwareChoice& old =
      *std::ranges::find(advice.ranking, question.old_machine, &HardwareChoice::machine);
  const double runs_per_day = question.hours_per_day * 3600 / old.time_s;
  const auto daily_j = [&](const HardwareChoice& choice, double count) {
    const double idle_s = count * kDayS - runs_per_day * choice.time_s;
    return runs_per_day * choice.energy_j + idle_s * value_or_zero(question.idle_w, choice.machine);
  };

  std::vector<Payback> paybacks;
  for (const HardwareChoice& choice : advice.ranking) {
    if (&choice == &old || !choice.in_time || !question.prices.contains(choice.machine)) {
      continue;
    }
    Payback payback{.machine = choice.machine,
                    .count = std::max(1.0, std::ceil(runs_per_day * choice.time_s / kDayS - 1e-9))};
    payback.outlay = payback.count * question.prices.at(choice.machine) -
                     value_or_zero(question.prices, old.machine);
    payback.kwh_saved_per_year = (daily_j(old, 1) - daily_j(choice, payback.count)) * question.pue *
                                 kDaysPerYear / kJoulesPerKwh;
    payback.saved_per_year = payback.kwh_saved_per_year * question.price_per_kwh;
    if (payback.saved_per_year > 0) {
      payback.years = std::max(0.0, payback.outlay) / payback.saved_per_year;
    }
    paybacks.push_back(payback);
  }
  std::ranges::sort(paybacks, {}, [](const Payback& payback) {
    return std::tuple(!payback.years, payback.years, payback.machine);
  });
  return paybacks;
}

}  // namespace cowatt
