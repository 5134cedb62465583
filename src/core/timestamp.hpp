#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cowatt {

// An instant is a number of seconds since 1970-01-01T00:00:00Z.

[[nodiscard]] double unix_time_s();

/// How to read a date that ends in its year, such as 04/05/2023.
enum class DateOrder { day_first, month_first };

/// A date and time as someone wrote it.
struct WrittenTime {
  /// The instant, were it written in UTC.
  double wall_s = 0;
  /// How far its zone is ahead of UTC, if it says.
  std::optional<int> offset_s;

  bool operator==(const WrittenTime&) const = default;
};

/// Reads the forms in docs/advise.md; none if `text` is no real time of the years 1970 to 2199.
[[nodiscard]] std::optional<WrittenTime> parse_time(std::string_view text, DateOrder order);

/// "2023-05-04T12:30:00Z".
[[nodiscard]] std::string utc_text(double instant_s);

class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// "UTC", "+05:30", "Europe/Berlin" or "local". Throws an input error for any other.
  explicit TimeZone(std::string_view name);

  /// The instants that `time` may mean here, earliest first: none in the hour that the clocks skip
  /// and two in the one they repeat. A named zone changes the variable TZ for the moment, so no
  /// other thread may be running.
  [[nodiscard]] std::vector<double> instants(const WrittenTime& time) const;

 private:
  std::optional<int> offset_s_ = 0;
  /// Of a zone with no fixed offset; empty for this machine's.
  std::string name_;
};

}  // namespace cowatt
