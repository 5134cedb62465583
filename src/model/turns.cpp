#include "model/turns.hpp"

#include <algorithm>
#include <cmath>

namespace cowatt {

Balance take_turns(std::span<const Taker> takers, bool overlapping, const Card& card,
                   const Constants& constants) {
  std::array<double, kLargestPredictedGroup> turns{};
  double round = 0;
  double least_dram = 1;
  double most_dram = 0;
  double most_busy = 0;
  for (std::size_t i = 0; i < takers.size(); ++i) {
    const Profile& profile = *takers[i].profile;
    // Gaps between kernels betray an iteration that is made of many short ones.
    turns[i] = overlapping ? std::pow(profile.rate_per_s, -constants.turn_exponent) *
                                 std::pow(std::max(profile.busy, 0.5), constants.busy_exponent) *
                                 std::exp(takers[i].traits.turn)
                           : 1;
    round += turns[i];
    least_dram = std::min(least_dram, profile.dram_load);
    most_dram = std::max(most_dram, profile.dram_load);
    most_busy = std::max(most_busy, profile.busy);
  }
  // Kernels that each leave most SMs without work run side by side.
  const double side_by_side = std::clamp(0.6 / most_busy, 1.0, static_cast<double>(takers.size()));
  const double gain =
      overlapping ? side_by_side * (1 + constants.overlap * (most_dram - least_dram)) : 1;

  Balance balance{.power_w = card.base_w, .clock = 0};
  for (std::size_t i = 0; i < takers.size(); ++i) {
    const SoloPoint whole = takers[i].profile->curve.at(1, false);
    const double time = std::min(1.0, gain * turns[i] / round);
    balance.progress[i] = time * whole.progress;
    balance.power_w += time * (whole.power_w - card.base_w);
    balance.clock += turns[i] / round * whole.clock;
  }
  balance.power_w = std::clamp(balance.power_w, card.base_w, card.limit_w);
  return balance;
}

}  // namespace cowatt
