#pragma once

#include <optional>

#include "core/trial.hpp"
#include "device/clock.hpp"
#include "device/sensors.hpp"
#include "meter/tick_grid.hpp"

namespace cowatt {

/// A moment at which the energy spent so far is known.
struct Mark {
  double time_s = 0;
  double energy_j = 0;
  /// The power sensor's integral and the time that it runs to, as a second opinion.
  std::optional<double> integral_j;
  double integral_time_s = 0;
};

/// Mean power between two marks. Throws if no energy was counted: that is never 0 W.
[[nodiscard]] double mean_power_w(const Mark& from, const Mark& to);

/// Reads a GPU's energy at the moments when its counter steps. Between steps the counter is stale
/// by up to a period, a tenth of a one-second window. Without a counter it integrates power.
class EnergyMeter {
 public:
  /// Times the counter's steps, which takes about half a second. Throws a machine error if the
  /// card reports neither energy nor power.
  EnergyMeter(Clock& clock, Sensors& sensors);

  [[nodiscard]] EnergySource source() const;
  /// The counter's period.
  [[nodiscard]] std::optional<double> tick_s() const { return tick_s_; }
  /// How long the readings trail a change of load, beyond one mark.
  [[nodiscard]] double lag_s() const;

  /// Waits for the next mark, about 100 ms after the last.
  [[nodiscard]] Mark next_mark();
  /// Call every few milliseconds between distant marks, to keep the integral of power going.
  void poll();

  [[nodiscard]] Clock& clock() const { return clock_; }
  [[nodiscard]] Sensors& sensors() const { return sensors_; }

 private:
  struct Step {
    double time_s = 0;
    double energy_j = 0;
    /// The step fell within this much of `time_s`.
    double doubt_s = 0;
  };

  void calibrate();
  /// Empty if the counter is absent or stands still.
  [[nodiscard]] std::optional<Step> await_step();
  [[nodiscard]] Step next_step();
  void sample_power();

  Clock& clock_;
  Sensors& sensors_;
  std::optional<double> tick_s_;
  std::optional<TickGrid> grid_;
  double usual_doubt_s_ = 0;
  double last_step_s_ = 0;

  std::optional<double> last_power_w_;
  double last_sample_s_ = 0;
  double integral_j_ = 0;
};

}  // namespace cowatt
