#pragma once

#include <span>
#include <vector>

#include "tune/curves.hpp"

namespace cowatt::tune {

/// How far a workload's time and energy stray from the curve that suits it best. bench/tune.cpp
/// chooses them.
struct Constants {
  /// The standard deviation of the smooth part, and the distance over which that changes.
  double spread = 0.05;
  double reach = 0.15;
  /// That of the part which each setting has to itself.
  double noise = 0.003;
};

/// What the time and energy at every position may be, given those seen so far: one of many curves,
/// at any level, plus a Gaussian process.
class Belief {
 public:
  /// The `recorded` curves, if there are any, together get most of the weight.
  Belief(std::vector<Position> positions, std::span<const Curve> recorded,
         const Constants& constants);

  void observe_time(std::size_t at, double log_time) { observe(time_, at, log_time); }
  void observe_energy(std::size_t at, double log_energy) { observe(energy_, at, log_energy); }

  /// A logarithmic cost of `energy_power` × energy + `time_power` × time.
  struct Target {
    double energy_power = 1;
    double time_power = 0;
    double cost_to_beat = 0;
    /// The logarithm of the longest time that is allowed; may be infinite.
    double longest = 0;
  };

  /// For each position, the improvement to be expected from measuring it.
  [[nodiscard]] std::vector<double> promise(const Target& target) const;

 private:
  struct Quantity {
    /// By curve, then position.
    std::vector<std::vector<double>> means;
    /// The columns of the Cholesky factor of the covariance, one for each observation.
    std::vector<std::vector<double>> factor;
  };

  [[nodiscard]] double covariance(const Quantity& quantity, std::size_t a, std::size_t b) const;
  void observe(Quantity& quantity, std::size_t at, double value);

  std::vector<Position> positions_;
  Constants constants_;
  std::vector<double> log_weights_;
  Quantity time_;
  Quantity energy_;
};

}  // namespace cowatt::tune
