#include "tune/belief.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cowatt::tune {
namespace {

constexpr double kRecordedShare = 0.9;
/// So wide that the first observation sets the level, and favours no curve.
constexpr double kLevelVariance = 1e4;

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double normal_density(double z) {
  return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

}  // namespace

Belief::Belief(std::vector<Position> positions, std::span<const Curve> recorded,
               const Constants& constants)
    : positions_(std::move(positions)), constants_(constants) {
  const auto add = [&](std::span<const Curve> curves, double share) {
    for (const Curve& curve : curves) {
      log_weights_.push_back(std::log(share / static_cast<double>(curves.size())));
      time_.means.push_back(curve.log_time);
      energy_.means.push_back(curve.log_energy);
    }
  };
  add(plausible_curves(positions_), 1 - kRecordedShare);
  add(recorded, kRecordedShare);
}

double Belief::covariance(const Quantity& quantity, std::size_t a, std::size_t b) const {
  const auto& [spread, reach, noise] = constants_;
  // Matérn 3/2, which allows the kink at the voltage's knee.
  const double apart = std::numbers::sqrt3 * positions_[a].distance_to(positions_[b]) / reach;
  double sum = kLevelVariance + spread * spread * (1 + apart) * std::exp(-apart) +
               (a == b ? noise * noise : 0);
  for (const std::vector<double>& column : quantity.factor) {
    sum -= column[a] * column[b];
  }
  return sum;
}

void Belief::observe(Quantity& quantity, std::size_t at, double value) {
  const double deviation = std::sqrt(covariance(quantity, at, at));
  std::vector<double> column(positions_.size());
  for (std::size_t i = 0; i < column.size(); ++i) {
    column[i] = covariance(quantity, at, i) / deviation;
  }
  for (std::size_t curve = 0; curve < log_weights_.size(); ++curve) {
    std::vector<double>& means = quantity.means[curve];
    const double surprise = (value - means[at]) / deviation;
    // Student's t with four degrees of freedom, so that one odd reading rules out no curve.
    log_weights_[curve] -= 2.5 * std::log1p(surprise * surprise / 4);
    for (std::size_t i = 0; i < column.size(); ++i) {
      means[i] += surprise * column[i];
    }
  }
  quantity.factor.push_back(std::move(column));
}

std::vector<double> Belief::promise(const Target& target) const {
  const double heaviest = std::ranges::max(log_weights_);
  std::vector<double> weights(log_weights_.size());
  std::ranges::transform(log_weights_, weights.begin(),
                         [&](double log_weight) { return std::exp(log_weight - heaviest); });
  std::vector<double> promises(positions_.size());
  for (std::size_t at = 0; at < promises.size(); ++at) {
    const auto deviation_of = [&](const Quantity& quantity) {
      return std::sqrt(std::max(covariance(quantity, at, at), 1e-12));
    };
    const double time_deviation = deviation_of(time_);
    const double deviation =
        std::hypot(target.energy_power * deviation_of(energy_), target.time_power * time_deviation);
    for (std::size_t curve = 0; curve < weights.size(); ++curve) {
      const double time = time_.means[curve][at];
      const double cost = target.energy_power * energy_.means[curve][at] + target.time_power * time;
      const double z = (target.cost_to_beat - cost) / deviation;
      promises[at] += weights[curve] * deviation * (z * normal_below(z) + normal_density(z)) *
                      normal_below((target.longest - time) / time_deviation);
    }
  }
  return promises;
}

}  // namespace cowatt::tune
