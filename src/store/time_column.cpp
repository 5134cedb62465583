#include "store/time_column.hpp"

#include <algorithm>

namespace cowatt {
namespace {

/// Stops at the first row that is no time.
std::vector<WrittenTime> read_in_order(const Table& table, std::size_t column, DateOrder order) {
  const auto date = table.column("date");
  std::vector<WrittenTime> times;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::string text = table.text(row, column);
    text = text.substr(0, text.find(" - "));  // Exchanges write a period as "from - to".
    auto time = parse_time(text, order);
    if (!time && date && !text.empty()) {
      time = parse_time(table.text(row, *date) + " " + text, order);
    }
    if (!time) {
      break;
    }
    times.push_back(*time);
  }
  return times;
}

}  // namespace

std::vector<WrittenTime> read_times(const Table& table, std::size_t column,
                                    std::optional<DateOrder> order) {
  const auto first = read_in_order(table, column, order.value_or(DateOrder::day_first));
  const auto second = read_in_order(table, column, order.value_or(DateOrder::month_first));
  const auto& longer = first.size() >= second.size() ? first : second;
  if (longer.size() < table.rows()) {
    throw table.error(longer.size(), column, "is not a date and time",
                      "write it as 2026-05-04T12:30Z or 2026-05-04 14:30+02:00, or remove the row "
                      "if it holds no sample");
  }
  if (first.size() == second.size() && first != second) {
    const auto row = std::ranges::mismatch(first, second).in1 - first.begin();
    throw table.error(static_cast<std::size_t>(row), column,
                      "could have the day or the month first",
                      "write dates as 2026-05-04, or for a grid give --date-order dmy or mdy");
  }
  return longer;
}

}  // namespace cowatt
