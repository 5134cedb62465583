#include "core/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace cowatt {

bool Estimate::within(double fraction) const { return ci && *ci <= fraction * std::abs(mean); }

Estimate estimate(std::span<const double> samples) {
  if (samples.empty()) {
    throw std::invalid_argument("an estimate needs a sample");
  }
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  if (samples.size() == 1) {
    return {.mean = mean};
  }
  double squares = 0;
  for (const double sample : samples) {
    squares += (sample - mean) * (sample - mean);
  }
  const double t = boost::math::quantile(boost::math::students_t(count - 1), 0.975);
  return {.mean = mean, .ci = t * std::sqrt(squares / (count - 1) / count)};
}

Estimate ratio(const Estimate& a, const Estimate& b) {
  Estimate result{.mean = a.mean / b.mean};
  if (a.ci && b.ci) {
    result.ci = std::hypot(*a.ci / b.mean, result.mean * *b.ci / b.mean);
  }
  return result;
}

double median(std::span<const double> samples) {
  if (samples.empty()) {
    throw std::invalid_argument("a median needs a sample");
  }
  std::vector<double> ordered(samples.begin(), samples.end());
  std::ranges::sort(ordered);
  return (ordered[(ordered.size() - 1) / 2] + ordered[ordered.size() / 2]) / 2;
}

}  // namespace cowatt
