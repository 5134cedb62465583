#pragma once

#include <deque>

namespace cowatt {

/// Dates the steps of a counter that ticks regularly. One sighting is vague by the milliseconds
/// that a read takes; a line through the recent ones is not.
class TickGrid {
 public:
  explicit TickGrid(double period_s) : period_s_(period_s) {}

  /// The time of a step that was seen within `doubt_s` of `seen_s`. One that is off the grid keeps
  /// `seen_s`, and starts a new grid.
  [[nodiscard]] double date(double seen_s, double doubt_s);

 private:
  struct Sighting {
    double tick = 0;
    double time_s = 0;
  };

  double period_s_;
  std::deque<Sighting> sightings_;
};

}  // namespace cowatt
