#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/html/page.hpp"
#include "report/study_page/course.hpp"

/// How the sections write the same things in the same way.
namespace cowatt::study_page {

inline constexpr auto kRight = TextTable::Align::right;

/// "0.871 ±0.004".
[[nodiscard]] std::string with_interval(const Estimate& figure, int decimals);
/// "0.871 ±0.004×".
[[nodiscard]] std::string factor(const Estimate& figure);
/// Four significant digits, and no exponent for large numbers.
[[nodiscard]] std::string amount(double value);

/// "green contexts".
[[nodiscard]] std::string_view in_words(Mechanism mechanism);
/// Empty where nothing confines the member, or the count is unknown.
[[nodiscard]] std::optional<double> own_sms(const Configuration& configuration, std::size_t member);
/// "triad on 48 SMs + nbody on 84 SMs", with `between` in place of the plus.
[[nodiscard]] std::string members_in_words(const Configuration& configuration,
                                           std::string_view between = " + ");

/// `sentence` if any row of `figure` has an interval in `column`, and else that there are none.
[[nodiscard]] std::string about_intervals(const html::Figure& figure, std::string_view column,
                                          std::string_view sentence = "Bars are 95% intervals.");

/// `columns`, and then those that `ratio_row` fills.
[[nodiscard]] std::vector<std::string> ratio_columns(std::vector<std::string> columns);
[[nodiscard]] std::vector<html::Cell> ratio_row(std::vector<html::Cell> cells, const Ratios& ratios,
                                                bool predicted, Origin origin);

}  // namespace cowatt::study_page
