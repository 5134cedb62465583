#pragma once

#include <optional>
#include <span>

namespace cowatt {

/// A mean with half the width of its 95% confidence interval, where there is one.
struct Estimate {
  double mean = 0;
  std::optional<double> ci;

  /// Whether the interval is known and within `fraction` of the mean on each side.
  [[nodiscard]] bool within(double fraction) const;
};

/// Student's t interval; a single sample has none. `samples` must not be empty.
[[nodiscard]] Estimate estimate(std::span<const double> samples);

/// `a / b` for independent estimates, with relative errors added in quadrature.
[[nodiscard]] Estimate ratio(const Estimate& a, const Estimate& b);

/// `samples` must not be empty.
[[nodiscard]] double median(std::span<const double> samples);

}  // namespace cowatt
