#include "model/card.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>
#include <vector>

#include "core/statistics.hpp"

namespace cowatt {
namespace {

/// Refresh and turning the bus around keep DRAM from doing more.
constexpr double kUsableDramPct = 90;
/// A clock this far below the top one was lowered by the power limit.
constexpr double kLoweredClock = 0.96;

/// Each workload's solo trials, by SM count.
using Curves = std::map<std::string, std::map<double, const Trial*>>;

int count_sms(std::span<const Trial* const> trials) {
  int total = 0;
  for (const Trial* trial : trials) {
    const bool disjoint = trial->configuration.mechanism == Mechanism::green;
    std::int64_t sms = 0;
    for (const Member& member : trial->configuration.members) {
      sms = disjoint ? sms + member.sms : std::max<std::int64_t>(sms, member.sms);
    }
    total = std::max({total, trial->environment.gpu_sms,
                      static_cast<int>(std::min<std::int64_t>(sms, 1 << 30))});
  }
  return total;
}

SmLayout infer_layout(std::span<const Trial* const> trials) {
  SmLayout layout{.total = count_sms(trials)};
  int step = 0;
  int smallest_holder = layout.total;
  for (const Trial* trial : trials) {
    const Mechanism mechanism = trial->configuration.mechanism;
    for (const Member& member : trial->configuration.members) {
      if ((mechanism == Mechanism::green || mechanism == Mechanism::solo) && member.sms > 0 &&
          member.sms < layout.total) {
        // Whatever the holder of the remainder leaves is whole groups.
        step = std::gcd(step, member.remainder ? layout.total - member.sms : member.sms);
        smallest_holder = std::min(smallest_holder, member.remainder ? member.sms : layout.total);
      }
    }
  }
  if (step == 0) {
    layout.why_none = "no trial ran on a part of the GPU";
    return layout;
  }
  // The remainder may be a group larger than what is left over, and is taken to be unless a trial
  // shows otherwise. That offers no split that the driver would refuse.
  const int left_over = layout.total % step;
  const bool none = left_over == 0 && smallest_holder == layout.total;
  const int remainder = none ? 0 : std::clamp(smallest_holder - step, left_over, left_over + step);
  layout.group_sms = step;
  layout.groups = (layout.total - remainder) / step;
  return layout;
}

double infer_limit_w(std::span<const Trial* const> trials, const Card& card) {
  std::vector<double> held_w;
  std::optional<double> stated_w;
  double most_w = 0;
  for (const Trial* trial : trials) {
    most_w = std::max(most_w, trial->power_w);
    stated_w = stated_w ? stated_w : trial->environment.enforced_power_limit_w;
  }
  for (const Trial* trial : trials) {
    if (card.clock(*trial) < kLoweredClock && trial->power_w > 0.9 * stated_w.value_or(most_w)) {
      held_w.push_back(trial->power_w);
    }
  }
  if (stated_w) {
    return *stated_w * 0.995;
  }
  // With no sign of a limit, the card is taken to have some room above what it has shown.
  return held_w.empty() ? 1.25 * most_w : median(held_w);
}

/// Each workload's two smallest partitions point at the power with no SMs at all.
double infer_base_w(const Curves& curves, const Card& card) {
  std::vector<double> bases_w;
  double least_w = card.limit_w;
  for (const auto& [workload, curve] : curves) {
    const auto [few, low] = *curve.begin();
    least_w = std::min(least_w, low->power_w);
    if (curve.size() < 2) {
      continue;
    }
    // Power follows the work done more closely than the SM count.
    const Trial* high = std::next(curve.begin())->second;
    const double gain = high->results.front().rate_per_s / low->results.front().rate_per_s - 1;
    if (gain > 0.15 && card.clock(*high) >= kLoweredClock) {
      bases_w.push_back(low->power_w - (high->power_w - low->power_w) / gain);
    }
  }
  constexpr double kUsualBase = 0.18;
  return std::clamp(bases_w.empty() ? kUsualBase * card.limit_w : median(bases_w), 0.05 * least_w,
                    0.95 * least_w);
}

std::optional<double> infer_peak_bytes_per_s(const Curves& curves) {
  std::optional<double> peak;
  for (const auto& [workload, curve] : curves) {
    const auto [few, low] = *curve.begin();
    const auto [many, high] = *curve.rbegin();
    const MemberResult& result = high->results.front();
    if (result.dram_bytes.value_or(0) > 0) {
      // One that still gains in step with its SMs has not met the limit.
      const bool unbent =
          many > few && result.rate_per_s / many > 0.85 * low->results.front().rate_per_s / few;
      peak = std::max(peak.value_or(0), *result.dram_bytes * result.rate_per_s * (unbent ? 2 : 1));
    }
  }
  return peak;
}

}  // namespace

Card describe_card(std::span<const Trial* const> trials) {
  const Trial& newest = *trials.back();
  Card card{.gpu = {.name = newest.configuration.gpu,
                    .sms = infer_layout(trials),
                    .connections = newest.configuration.connections,
                    .origin = newest.origin},
            .peak_dram_pct = kUsableDramPct};
  Curves curves;
  for (const Trial* trial : trials) {
    card.sms_stated = card.sms_stated || trial->environment.gpu_sms > 0;
    if (trial->observations.core_mhz.value_or(0) > 0) {
      card.top_mhz = std::max(card.top_mhz.value_or(0), *trial->observations.core_mhz);
    }
    if (const auto& members = trial->configuration.members; members.size() == 1) {
      card.peak_dram_pct = std::max(card.peak_dram_pct, trial->counters.dram_pct.value_or(0));
      curves[members.front().workload][card.share(members.front().sms)] = trial;
    }
  }
  card.limit_w = infer_limit_w(trials, card);
  card.base_w = infer_base_w(curves, card);
  card.peak_bytes_per_s = infer_peak_bytes_per_s(curves);
  return card;
}

}  // namespace cowatt
