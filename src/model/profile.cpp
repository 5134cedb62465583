#include "model/profile.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "core/statistics.hpp"

namespace cowatt {
namespace {

/// A streaming kernel fills DRAM from about this share of the SMs.
constexpr double kStreamingKnee = 0.37;

double rate_of(const Trial& trial) { return trial.results.front().rate_per_s; }

/// Means over repeats, by share and by whether they hold the remainder. `progress` holds the rate.
std::map<std::pair<double, bool>, SoloPoint> mean_points(std::span<const Trial* const> solos,
                                                         const Card& card) {
  std::map<std::pair<double, bool>, SoloPoint> points;
  std::map<std::pair<double, bool>, double> counts;
  for (const Trial* trial : solos) {
    const Member& member = trial->configuration.members.front();
    const double share = card.share(member.sms);
    const std::pair key(share, member.remainder && share < 1);
    const double weight = 1 / ++counts[key];
    SoloPoint& mean = points[key];
    mean = {share, std::lerp(mean.progress, rate_of(*trial), weight),
            std::lerp(mean.power_w, trial->power_w, weight),
            std::lerp(mean.clock, card.clock(*trial), weight)};
  }
  return points;
}

/// The median over the trials for which `value_of` gives one.
template <typename ValueOf>
std::optional<double> typical(std::span<const Trial* const> solos, ValueOf value_of) {
  std::vector<double> values;
  for (const Trial* trial : solos) {
    if (const std::optional<double> value = value_of(*trial)) {
      values.push_back(*value);
    }
  }
  return values.empty() ? std::nullopt : std::optional(median(values));
}

/// `counter` for an SM that has work, from 0 to 1.
std::optional<double> per_active_sm(std::span<const Trial* const> solos, const Card& card,
                                    std::optional<double> Counters::* counter) {
  return typical(solos, [&](const Trial& trial) -> std::optional<double> {
    const double active_pct =
        trial.counters.sm_pct.value_or(100 * card.share(trial.configuration.members.front().sms));
    if (!(trial.counters.*counter) || active_pct <= 0) {
      return std::nullopt;
    }
    return std::min(1.0, *(trial.counters.*counter) / active_pct);
  });
}

void estimate_dram(Profile& profile, std::span<const Trial* const> solos, const Card& card) {
  const auto counted = typical(solos, [&](const Trial& trial) -> std::optional<double> {
    if (!trial.counters.dram_pct) {
      return std::nullopt;
    }
    return *trial.counters.dram_pct / card.peak_dram_pct * profile.rate_per_s / rate_of(trial);
  });
  const std::optional<double> bytes = solos.back()->results.front().dram_bytes;
  if (counted) {
    profile.dram = *counted;
  } else if (bytes && card.peak_bytes_per_s) {
    profile.dram = *bytes * profile.rate_per_s / *card.peak_bytes_per_s;
    profile.evidence = Evidence::declared_bytes;
  } else {
    // The earlier a curve bends, the likelier it is DRAM that bends it.
    profile.dram = std::max(0.05, (profile.steepness - 1) / (1 / kStreamingKnee - 1));
    profile.evidence = Evidence::curve_shape;
  }
  profile.dram = std::clamp(profile.dram, 1e-4, 1.0);
}

void estimate_pipes(Profile& profile, std::span<const Trial* const> solos, const Card& card) {
  // Operations per clock and SM of the tensor cores, and the most without them.
  constexpr double kTensorPeak = 4096;
  constexpr double kAluPeak = 256;
  const std::optional<double> flops = solos.back()->results.front().flops;
  const double clocks_per_s = card.top_mhz.value_or(1700) * 1e6 * card.gpu.sms.total;
  const double per_clock = flops && clocks_per_s > 0
                               ? *flops * profile.rate_per_s * profile.steepness / clocks_per_s
                               : 0;
  profile.tensor = per_active_sm(solos, card, &Counters::tensor_pct)
                       .value_or(per_clock > kAluPeak ? std::min(1.0, per_clock / kTensorPeak) : 0);

  const auto fp32 = per_active_sm(solos, card, &Counters::fp32_pct);
  const auto fp64 = per_active_sm(solos, card, &Counters::fp64_pct);
  profile.alu = std::min(1.0, fp32.value_or(0) + fp64.value_or(0));
  if (!fp32 || !fp64) {
    // What scales to the whole GPU is bound by some unit of its SMs, counted or not.
    const double scales = std::clamp(2.5 - 1.5 * profile.steepness, 0.0, 1.0);
    profile.alu = std::max(profile.alu, 0.8 * scales * (1 - profile.tensor));
  }
  // Tensor kernels spend their registers on few warps.
  profile.occupancy = std::max(0.02, per_active_sm(solos, card, &Counters::occupancy_pct)
                                         .value_or(profile.tensor > 0.05 ? 0.15 : 0.6));
}

}  // namespace

Profile make_profile(std::span<const Trial* const> solos, const Card& card) {
  const Trial& widest = *std::ranges::max(solos, {}, [&](const Trial* trial) {
    return card.share(trial->configuration.members.front().sms);
  });
  Profile profile{.workload = widest.configuration.members.front().workload,
                  .counters = widest.counters,
                  .memory_bytes = widest.results.front().memory_bytes,
                  .steepness = 0};
  const auto points = mean_points(solos, card);
  for (const auto& [key, point] : points) {
    if (point.progress > profile.rate_per_s) {
      profile.rate_per_s = point.progress;
      profile.power_w = point.power_w;
    }
  }
  std::vector<SoloPoint> grouped;
  std::vector<SoloPoint> holding;
  for (auto [key, point] : points) {
    point.progress /= profile.rate_per_s;
    profile.steepness = std::max(profile.steepness, point.progress / (point.share * point.clock));
    (key.second ? holding : grouped).push_back(point);
  }
  const double widest_share = points.rbegin()->second.share;
  profile.busy = std::clamp(widest.counters.sm_pct.value_or(100) / 100 / widest_share, 0.01, 1.0);

  estimate_dram(profile, solos, card);
  const SoloPoint& narrowest = points.begin()->second;
  if (profile.dram * narrowest.progress / profile.rate_per_s > 0.75) {
    profile.steepness = std::max(profile.steepness, profile.dram / kStreamingKnee);
  }
  profile.curve =
      ScalingCurve(std::move(grouped), std::move(holding), profile.steepness, card.base_w);
  estimate_pipes(profile, solos, card);

  // Busy SMs that gain nothing from twice their number, with much DRAM traffic, wait for DRAM.
  const bool level = profile.curve.at(0.5, false).progress > 0.93 && profile.dram > 0.25;
  profile.dram_load = level ? std::max(profile.dram, profile.busy) : profile.dram;
  return profile;
}

}  // namespace cowatt
