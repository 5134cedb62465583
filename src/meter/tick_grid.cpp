#include "meter/tick_grid.hpp"

#include <cmath>

namespace cowatt {
namespace {

constexpr std::size_t kMostSightings = 64;
constexpr std::size_t kFewestToFit = 4;
/// The driver's own timer is late by up to this much.
constexpr double kJitterS = 2e-3;
/// Across a pause of more than this many times the grid's length, ticks could be miscounted.
constexpr double kLongestReach = 10;

}  // namespace

double TickGrid::date(double seen_s, double doubt_s) {
  double tick = 0;
  if (!sightings_.empty()) {
    const Sighting& last = sightings_.back();
    const double passed = std::round((seen_s - last.time_s) / period_s_);
    tick = last.tick + passed;
    if (passed < 1 || passed > kLongestReach * (last.tick - sightings_.front().tick + 1)) {
      sightings_.clear();
    }
  }
  sightings_.push_back({tick, seen_s});
  if (sightings_.size() > kMostSightings) {
    sightings_.pop_front();
  }
  if (sightings_.size() < kFewestToFit) {
    return seen_s;
  }

  // Least squares, in ticks and seconds back from this sighting.
  const auto count = static_cast<double>(sightings_.size());
  Sighting mean;
  for (const Sighting& sighting : sightings_) {
    mean.tick += (sighting.tick - tick) / count;
    mean.time_s += (sighting.time_s - seen_s) / count;
  }
  double squares = 0;
  double products = 0;
  for (const Sighting& sighting : sightings_) {
    const double ticks = sighting.tick - tick - mean.tick;
    squares += ticks * ticks;
    products += ticks * (sighting.time_s - seen_s - mean.time_s);
  }
  const double period_s = products / squares;
  const double correction_s = mean.time_s - period_s * mean.tick;
  if (std::abs(correction_s) > doubt_s + kJitterS) {
    sightings_ = {{tick, seen_s}};
    return seen_s;
  }
  period_s_ = period_s;
  return seen_s + correction_s;
}

}  // namespace cowatt
