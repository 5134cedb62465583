#pragma once

#include <functional>
#include <span>
#include <vector>

namespace cowatt {

/// Parameters that are expected near 0, and observations that each depend on some of them.
struct FitProblem {
  /// The standard deviation of each parameter before any observation.
  std::vector<double> priors;
  /// For each observation, the parameters that it depends on.
  std::vector<std::vector<std::size_t>> uses;
  /// An observation's errors under the given parameters, in standard deviations of its noise.
  std::function<std::vector<double>(std::size_t, std::span<const double>)> errors;
};

/// The likeliest parameters, after at most `steps` Gauss-Newton steps. Errors beyond one standard
/// deviation count linearly, so a few wild observations do not carry the fit away.
[[nodiscard]] std::vector<double> fit(const FitProblem& problem, int steps);

}  // namespace cowatt
