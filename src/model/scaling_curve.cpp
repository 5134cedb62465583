#include "model/scaling_curve.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <utility>

namespace cowatt {
namespace {

/// Level beyond the ends.
SoloPoint interpolate(std::span<const SoloPoint> points, double share) {
  const auto above = std::ranges::lower_bound(points, share, {}, &SoloPoint::share);
  const SoloPoint& low = above == points.begin() ? *above : *std::prev(above);
  const SoloPoint& high = above == points.end() ? low : *above;
  const double t = high.share > low.share ? (share - low.share) / (high.share - low.share) : 0;
  return {share, std::lerp(low.progress, high.progress, t), std::lerp(low.power_w, high.power_w, t),
          std::lerp(low.clock, high.clock, t)};
}

/// Leads `points` down to no SMs, through a rounded knee if the first is already past one.
void extend_to_zero(std::vector<SoloPoint>& points, double steepness, double base_w) {
  const SoloPoint first = points.front();
  const double knee = first.progress / steepness;
  std::vector<SoloPoint> start{{.share = 0, .power_w = base_w}};
  for (const auto& [knees, part] : {std::pair(0.65, 0.65), std::pair(1.35, 0.97)}) {
    if (1.15 * knee < first.share && knees * knee < first.share) {
      start.push_back({knees * knee, part * first.progress, std::lerp(base_w, first.power_w, part),
                       std::lerp(1.0, first.clock, part)});
    }
  }
  points.insert(points.begin(), start.begin(), start.end());
}

}  // namespace

ScalingCurve::ScalingCurve(std::vector<SoloPoint> grouped, std::vector<SoloPoint> holding,
                           double steepness, double base_w) {
  // With only the whole GPU beside them, the holders are the better curve for both kinds.
  if (std::ranges::all_of(grouped, [](const SoloPoint& point) { return point.share >= 1; })) {
    grouped.insert(grouped.end(), holding.begin(), holding.end());
    holding.clear();
  }
  for (std::vector<SoloPoint>* points : {&grouped, &holding}) {
    std::ranges::sort(*points, {}, &SoloPoint::share);
    std::ranges::transform(*points, std::back_inserter(tried_shares_), &SoloPoint::share);
  }
  grouped_ = std::move(grouped);
  extend_to_zero(grouped_, steepness, base_w);

  for (const SoloPoint& point : holding) {
    const SoloPoint plain = interpolate(grouped_, point.share);
    remainder_factors_.push_back({point.share, point.progress / plain.progress,
                                  point.power_w / plain.power_w, point.clock / plain.clock});
  }
  if (!holding.empty()) {
    // The SMs that are lost weigh more as the share shrinks.
    SoloPoint half = remainder_factors_.front();
    half.share /= 2;
    half.progress = std::min(half.progress, std::max(0.05, 2 * half.progress - 1));
    remainder_factors_.insert(remainder_factors_.begin(), half);
  }
  remainder_factors_.push_back({.share = 1, .progress = 1, .power_w = 1, .clock = 1});
}

SoloPoint ScalingCurve::at(double share, bool remainder) const {
  SoloPoint point = interpolate(grouped_, share);
  if (remainder) {
    const SoloPoint factors = interpolate(remainder_factors_, share);
    point.progress *= factors.progress;
    point.power_w *= factors.power_w;
    point.clock = std::min(1.0, point.clock * factors.clock);
  }
  return point;
}

double ScalingCurve::gap(double share) const {
  double nearest = 1;
  for (const double tried : tried_shares_) {
    nearest = std::min(nearest, std::abs(share - tried));
  }
  return nearest;
}

}  // namespace cowatt
