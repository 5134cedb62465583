#include "report/plan_predictions.hpp"

namespace cowatt {

Predictions predictions_in(const Plan& plan) {
  Predictions predictions;
  double doubt_s = 0;
  double doubted_s = 0;
  for (const auto& [outcome, seconds] : plan.phases) {
    if (outcome.origin != Origin::predicted) {
      continue;
    }
    ++predictions.phases;
    predictions.time_fraction += seconds;
    predictions.energy_fraction += seconds * outcome.power_w.mean;
    for (const Estimate& rate : outcome.rates_per_s) {
      if (rate.ci) {
        doubt_s += seconds * *rate.ci / rate.mean;
        doubted_s += seconds;
      }
    }
  }
  if (predictions.phases > 0) {
    predictions.time_fraction /= plan.time_s();
    predictions.energy_fraction /= plan.energy_j();
  }
  if (doubted_s > 0) {
    predictions.rate_ci_fraction = doubt_s / doubted_s;
  }
  return predictions;
}

}  // namespace cowatt
