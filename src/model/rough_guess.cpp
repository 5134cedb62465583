#include "model/rough_guess.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "core/statistics.hpp"

namespace cowatt {

double Curve::at(double sms) const {
  const auto above = points_.lower_bound(sms);
  if (above == points_.begin()) {
    return above->second;
  }
  const auto below = std::prev(above);
  if (above == points_.end()) {
    return below->second;
  }
  const double share = (sms - below->first) / (above->first - below->first);
  return below->second + share * (above->second - below->second);
}

RoughGuess::RoughGuess(std::span<const Outcome> outcomes) {
  std::map<std::string, std::map<int, double>> solo_powers;
  for (const Outcome& outcome : outcomes) {
    ceiling_w_ = std::max(ceiling_w_, outcome.power_w.mean);
    if (outcome.configuration.mechanism == Mechanism::solo) {
      const Member& member = outcome.configuration.members.front();
      Alone& alone = alone_[member.workload];
      alone.rate_per_s.add(0, 0);
      alone.rate_per_s.add(member.sms, outcome.rates_per_s.front().mean);
      alone.power_w.add(member.sms, outcome.power_w.mean);
      solo_powers[member.workload][member.sms] = outcome.power_w.mean;
    }
  }

  // Each workload's two smallest partitions point at the power with no SMs at all.
  std::vector<double> bases_w;
  for (const auto& [workload, powers] : solo_powers) {
    if (powers.size() >= 2) {
      const auto [few, low_w] = *powers.begin();
      const auto [more, high_w] = *std::next(powers.begin());
      bases_w.push_back(std::clamp(low_w - (high_w - low_w) * few / (more - few), 0.0, low_w));
    }
  }
  base_w_ = bases_w.empty() ? 0 : median(bases_w);
  for (auto& [workload, alone] : alone_) {
    alone.power_w.add(0, base_w_);
  }

  for (const Outcome& outcome : outcomes) {
    const std::vector<Member>& members = outcome.configuration.members;
    if (outcome.configuration.mechanism != Mechanism::green) {
      continue;
    }
    tried_[outcome.configuration.workloads()].push_back(outcome);
    for (std::size_t i = 0; members.size() == 2 && i < 2; ++i) {
      const Member& partner = members[1 - i];
      Curve& kept = kept_[{members[i].workload, partner.workload}];
      kept.add(0, 1);
      kept.add(partner.sms, outcome.rates_per_s[i].mean /
                                alone_.at(members[i].workload).rate_per_s.at(members[i].sms));
    }
  }
}

Outcome RoughGuess::from_curves(const Configuration& configuration) const {
  Outcome guess{.configuration = configuration, .power_w = {base_w_}, .origin = Origin::predicted};
  for (const Member& member : configuration.members) {
    double kept = 1;
    for (const Member& partner : configuration.members) {
      if (const auto found = kept_.find({member.workload, partner.workload});
          found != kept_.end()) {
        kept *= found->second.at(partner.sms);
      }
    }
    const Alone& alone = alone_.at(member.workload);
    guess.rates_per_s.push_back({kept * alone.rate_per_s.at(member.sms)});
    guess.power_w.mean += kept * (alone.power_w.at(member.sms) - base_w_);
  }
  guess.power_w.mean = std::min(guess.power_w.mean, ceiling_w_);
  return guess;
}

const Outcome* RoughGuess::nearest_tried(const Configuration& configuration) const {
  const auto found = tried_.find(configuration.workloads());
  if (found == tried_.end()) {
    return nullptr;
  }
  return &*std::ranges::min_element(found->second, {}, [&](const Outcome& tried) {
    int distance = 0;
    for (std::size_t i = 0; i < configuration.members.size(); ++i) {
      distance += std::abs(tried.configuration.members[i].sms - configuration.members[i].sms);
    }
    return distance;
  });
}

Outcome RoughGuess::of(const Configuration& configuration) const {
  Outcome guess = from_curves(configuration);
  // Where the same group was tried, the guess errs as it does at the nearest such split.
  if (const Outcome* anchor = nearest_tried(configuration)) {
    const Outcome there = from_curves(anchor->configuration);
    for (std::size_t i = 0; i < guess.rates_per_s.size(); ++i) {
      if (there.rates_per_s[i].mean > 0) {
        guess.rates_per_s[i].mean *= anchor->rates_per_s[i].mean / there.rates_per_s[i].mean;
      }
    }
    guess.power_w.mean =
        std::min(guess.power_w.mean * anchor->power_w.mean / there.power_w.mean, ceiling_w_);
  }
  return guess;
}

}  // namespace cowatt
