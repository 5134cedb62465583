#pragma once

#include <vector>

namespace cowatt {

/// A workload alone on a share of the SMs.
struct SoloPoint {
  double share = 1;
  double progress = 0;
  double power_w = 0;
  /// As a part of the top clock.
  double clock = 1;
};

/// A workload's solo trials, joined by straight lines.
class ScalingCurve {
 public:
  ScalingCurve() = default;
  /// The points on whole groups, and those that hold the remainder; one list may be empty. Below
  /// them all, progress is at most `steepness` times the share, and power falls to `base_w`.
  ScalingCurve(std::vector<SoloPoint> grouped, std::vector<SoloPoint> holding, double steepness,
               double base_w);

  [[nodiscard]] SoloPoint at(double share, bool remainder) const;
  /// How far `share` is from the nearest trial.
  [[nodiscard]] double gap(double share) const;

 private:
  std::vector<SoloPoint> grouped_;
  /// What holding the remainder multiplies each figure by. Kernels that run in clusters of blocks
  /// cannot use its SMs.
  std::vector<SoloPoint> remainder_factors_;
  std::vector<double> tried_shares_;
};

}  // namespace cowatt
