#pragma once

#include <optional>
#include <vector>

#include "core/trial.hpp"

namespace cowatt {

struct ForeignProcess {
  /// As the driver knows it, which in a container may be the host's number.
  unsigned pid = 0;
  /// A display server or the like, as opposed to a program that computes.
  bool graphics = false;
};

/// A GPU's read-only instruments. A sensor that the card lacks reads as empty, never as zero.
class Sensors {
 public:
  virtual ~Sensors() = default;

  /// The board's energy counter. It advances in steps, typically every 100 ms.
  [[nodiscard]] virtual std::optional<double> energy_j() = 0;
  [[nodiscard]] virtual std::optional<double> power_w() = 0;
  /// The time over which `power_w` is a running mean; 0 if it is instantaneous.
  [[nodiscard]] virtual double power_smoothing_s() = 0;
  [[nodiscard]] virtual std::optional<double> power_limit_w() = 0;
  [[nodiscard]] virtual std::optional<double> default_power_limit_w() = 0;
  [[nodiscard]] virtual Observations observe() = 0;

  virtual void start_counters() = 0;
  /// Means since `start_counters`, which must be over 100 ms ago.
  [[nodiscard]] virtual Counters read_counters() = 0;

  /// The other processes on the GPU; empty-valued if the driver does not tell.
  [[nodiscard]] virtual std::optional<std::vector<ForeignProcess>> foreign_processes() = 0;
};

}  // namespace cowatt
