#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/outcome.hpp"

namespace cowatt {

/// Values at some SM counts, joined by straight lines and level beyond the ends.
class Curve {
 public:
  void add(double sms, double value) { points_[sms] = value; }
  [[nodiscard]] bool empty() const { return points_.empty(); }
  [[nodiscard]] double at(double sms) const;

 private:
  std::map<double, double> points_;
};

/// Guesses what an untried split yields, well enough to choose what to measure next. A member runs
/// as it does alone on as many SMs, slowed by each partner as much as it was in their pair trials.
class RoughGuess {
 public:
  /// Learns from the solo and green outcomes among `outcomes`.
  explicit RoughGuess(std::span<const Outcome> outcomes);

  /// Every member must have a solo outcome.
  [[nodiscard]] Outcome of(const Configuration& configuration) const;

 private:
  struct Alone {
    Curve rate_per_s;
    Curve power_w;
  };

  [[nodiscard]] Outcome from_curves(const Configuration& configuration) const;
  [[nodiscard]] const Outcome* nearest_tried(const Configuration& configuration) const;

  std::map<std::string, Alone> alone_;
  /// The share of its solo rate that the first keeps, by the SMs of the second.
  std::map<std::pair<std::string, std::string>, Curve> kept_;
  std::map<std::vector<std::string>, std::vector<Outcome>> tried_;
  /// The part of a solo trial's power that a group pays only once, and the most ever drawn.
  double base_w_ = 0;
  double ceiling_w_ = 0;
};

}  // namespace cowatt
