#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/when.hpp"

namespace cowatt {

struct StartReport {
  GridSeries::Kind kind = GridSeries::Kind::carbon;
  /// The series' column.
  std::string column;
  StartQuestion question;
  StartAdvice advice;
  /// The run's mean power, if known.
  std::optional<double> kw;
  std::vector<std::string> warnings;

  /// Grams of CO2, or money.
  [[nodiscard]] std::optional<double> total(const Start& start) const {
    return kw ? std::optional(start.per_kwh * *kw * question.duration_s / 3600) : std::nullopt;
  }
};

[[nodiscard]] std::string start_text(const StartReport& report);
/// docs/advise.md lists the fields.
[[nodiscard]] std::string start_json(const StartReport& report);
/// The JSON object `document`, with the same under "grid".
[[nodiscard]] std::string with_start_json(const std::string& document, const StartReport& report);

}  // namespace cowatt
