#pragma once

#include <memory>
#include <optional>

#include "core/trial.hpp"
#include "device/monitor.hpp"

namespace cowatt::queue {

/// A card's energy up to a moment.
struct Reading {
  double time_s = 0;
  std::optional<double> counted_j;
  /// The power sensor's integral.
  std::optional<double> sensed_j;
};

struct Energy {
  double joules = 0;
  EnergySource source = EnergySource::unknown;
};

/// By the counter if the span is long enough for its steps, or else by the power sensor. Empty if
/// the card has neither.
[[nodiscard]] std::optional<Energy> energy_between(const Reading& from, const Reading& to);

/// The live load, power and energy of one card. It never waits for the counter to step, so the
/// energy of a span can be off by a tenth of a second's.
class Gauge {
 public:
  explicit Gauge(std::unique_ptr<Monitor> monitor);

  [[nodiscard]] Monitor& monitor() const { return *monitor_; }
  /// Call about ten times a second, or at least once.
  void look();

  [[nodiscard]] std::optional<double> power_w() const { return power_w_; }
  [[nodiscard]] std::optional<double> busy_pct() const { return busy_pct_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }
  /// As `Room::load`, smoothed over half a second.
  [[nodiscard]] double load(Mechanism mechanism) const {
    return mechanism == Mechanism::mps ? overlapping_load_ : sliced_load_;
  }
  /// The least power that it has shown.
  [[nodiscard]] double idle_w() const { return idle_w_.value_or(0); }
  [[nodiscard]] double limit_w() const { return limit_w_; }

  /// Reads the counter, which takes milliseconds, unless that was just done.
  [[nodiscard]] Reading reading();
  /// For a card that has just fallen idle: waits until the counter has caught up with now.
  [[nodiscard]] Reading settled_reading();

 private:
  std::unique_ptr<Monitor> monitor_;
  double limit_w_;
  std::optional<double> power_w_;
  std::optional<double> idle_w_;
  std::optional<double> busy_pct_;
  Counters counters_;
  double overlapping_load_ = 0;
  double sliced_load_ = 0;

  double looked_s_;
  double counting_since_s_;
  double sensed_j_ = 0;
  std::optional<Reading> counter_;
};

}  // namespace cowatt::queue
