#include "advise/when.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/error.hpp"
#include "core/timestamp.hpp"
#include "core/units.hpp"

namespace cowatt {
namespace {

using Period = GridSeries::Period;

/// Absorbs the rounding of a length such as 1.1 hours.
constexpr double kSlackS = 1e-3;

/// Means over any span, each in logarithmic time.
class RunningSums {
 public:
  explicit RunningSums(std::span<const Period> periods) : periods_(periods) {
    long double sum = 0;
    for (std::size_t i = 0; i < periods.size(); ++i) {
      const bool gap = i > 0 && periods[i].start_s > periods[i - 1].end_s + kSlackS;
      gaps_before_.push_back(i == 0 ? 0 : gaps_before_.back() + (gap ? 1 : 0));
      sums_before_.push_back(sum);
      sum += static_cast<long double>(periods[i].per_kwh) * (periods[i].end_s - periods[i].start_s);
    }
  }

  /// None unless the series covers the whole span.
  [[nodiscard]] std::optional<double> mean(double start_s, double duration_s) const {
    const auto first = period_at(start_s);
    const auto last = period_at(std::max(start_s, start_s + duration_s - kSlackS));
    if (!first || !last || gaps_before_[*first] != gaps_before_[*last]) {
      return std::nullopt;
    }
    if (*first == *last) {
      return periods_[*first].per_kwh;
    }
    const auto sum_until = [&](std::size_t i, long double instant_s) {
      return sums_before_[i] + periods_[i].per_kwh * (instant_s - periods_[i].start_s);
    };
    const long double end_s = static_cast<long double>(start_s) + duration_s;
    return static_cast<double>((sum_until(*last, end_s) - sum_until(*first, start_s)) / duration_s);
  }

 private:
  [[nodiscard]] std::optional<std::size_t> period_at(double instant_s) const {
    const auto found = std::ranges::upper_bound(periods_, instant_s, {}, &Period::end_s);
    return found != periods_.end() && found->start_s <= instant_s
               ? std::optional(static_cast<std::size_t>(found - periods_.begin()))
               : std::nullopt;
  }

  std::span<const Period> periods_;
  std::vector<long double> sums_before_;
  std::vector<int> gaps_before_;
};

}  // namespace

StartAdvice advise_start(const GridSeries& series, const StartQuestion& question) {
  std::vector<double> starts;
  if (question.may_start_at_once) {
    starts.push_back(question.earliest_s);
  }
  for (const Period& period : series.periods) {
    if (period.start_s >= question.earliest_s && (starts.empty() || period.start_s > starts[0])) {
      starts.push_back(period.start_s);
    }
  }

  const RunningSums sums(series.periods);
  const std::string length = duration_text(question.duration_s);
  StartAdvice advice;
  for (const double start_s : starts) {
    const auto mean = sums.mean(start_s, question.duration_s);
    if (!mean) {
      continue;
    }
    const double end_s = start_s + question.duration_s;
    if (question.deadline_s && end_s > *question.deadline_s + kSlackS) {
      if (advice.starts > 0) {
        break;
      }
      throw Error(Fault::input,
                  fmt::format("a run of {} cannot end by the deadline, {}", length,
                              utc_text(*question.deadline_s)),
                  fmt::format("give a later --deadline: the first run that the series covers "
                              "ends at {}",
                              utc_text(end_s)));
    }
    const Start start{start_s, *mean};
    if (advice.starts++ == 0) {
      advice.first = advice.best = advice.worst = start;
    } else if (*mean < advice.best.per_kwh - 1e-9 * std::max(std::abs(*mean), 1e-3)) {
      advice.best = start;
    } else if (*mean > advice.worst.per_kwh) {
      advice.worst = start;
    }
  }
  if (advice.starts == 0) {
    throw Error(
        Fault::input,
        fmt::format("the series, from {} to {}, covers no whole run of {} from {} on",
                    utc_text(series.periods.front().start_s), utc_text(series.periods.back().end_s),
                    length, utc_text(question.earliest_s)),
        "give a series that reaches further, with no gap in it");
  }
  return advice;
}

}  // namespace cowatt
