#include "model/physics.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "model/references.hpp"
#include "model/turns.hpp"

namespace cowatt {
namespace {

bool informs(const Trial& trial) {
  return trial.status == Status::valid && trial.origin != Origin::predicted &&
         at_default_clocks(trial.configuration) &&
         std::ranges::any_of(trial.results,
                             [](const MemberResult& result) { return result.rate_per_s > 0; });
}

}  // namespace

Physics::Physics(std::span<const Trial> trials) {
  std::vector<const Trial*> used;
  std::map<std::string, std::vector<const Trial*>> solos;
  for (const Trial& trial : trials) {
    if (informs(trial)) {
      used.push_back(&trial);
      if (trial.configuration.members.size() == 1) {
        solos[trial.configuration.members.front().workload].push_back(&trial);
      }
    }
  }
  if (solos.empty()) {
    throw Error(Fault::input, "the model has no solo trial to start from",
                "give it valid solo trials at default clocks that were not themselves predicted");
  }
  card_ = describe_card(used);
  for (const auto& [workload, own] : solos) {
    positions_.emplace(workload, profiles_.size());
    profiles_.push_back(make_profile(own, card_));
  }
  for (const Trial* trial : used) {
    add_group_trial(*trial);
  }
}

void Physics::add_group_trial(const Trial& trial) {
  const std::vector<Member>& members = trial.configuration.members;
  // Priorities, shares and cache policies change a trial in ways that the equations do not know.
  const auto plain = [&](const Member& member) {
    return positions_.contains(member.workload) && member.priority == 0 && !member.mps_share_pct &&
           member.l2_policy.empty();
  };
  if (members.size() < 2 || members.size() > kLargestPredictedGroup ||
      !std::ranges::all_of(members, plain)) {
    return;
  }
  GroupTrial& group = group_trials_.emplace_back(GroupTrial{
      trial.configuration.mechanism,
      seats(trial.configuration),
      {.power_w = trial.power_w, .clock = trial.observations.core_mhz ? card_.clock(trial) : 0}});
  for (std::size_t i = 0; i < members.size(); ++i) {
    group.seen.progress[i] =
        trial.results[i].rate_per_s / profiles_[group.seats[i].workload].rate_per_s;
  }
}

std::vector<Seat> Physics::seats(const Configuration& configuration) const {
  if (configuration.members.size() > kLargestPredictedGroup) {
    throw Error(Fault::input,
                fmt::format("a group of {} is too large to predict", configuration.members.size()),
                fmt::format("ask for groups of at most {}", kLargestPredictedGroup));
  }
  if (!at_default_clocks(configuration)) {
    throw Error(Fault::input, "the model predicts for the card's default clocks only",
                "leave locked_core_mhz, locked_mem_mhz and power_limit_w empty");
  }
  const bool confined = partitions(configuration.mechanism) || configuration.members.size() == 1;
  std::vector<Seat> seats;
  seats.reserve(configuration.members.size());
  for (const Member& member : configuration.members) {
    const auto found = positions_.find(member.workload);
    if (found == positions_.end()) {
      throw Error(Fault::input,
                  fmt::format("'{}' never ran alone, so nothing can be predicted for it",
                              printable(member.workload)),
                  "add a solo trial of it, or better several on different SM counts");
    }
    // Partitions of unknown size are taken to be even.
    const double share = member.sms > 0 ? card_.share(member.sms)
                                        : 1 / static_cast<double>(configuration.members.size());
    seats.push_back({found->second, confined ? share : 1, confined && member.remainder});
  }
  return seats;
}

Balance Physics::balance(Mechanism mechanism, std::span<const Seat> seats,
                         const Constants& constants, const TraitsOf& traits_of,
                         const Supply& supply) const {
  if (seats.size() == 1) {
    const SoloPoint alone =
        profiles_[seats[0].workload].curve.at(seats[0].share, seats[0].remainder);
    return {{alone.progress}, alone.power_w, alone.clock};
  }
  if (!partitions(mechanism)) {
    std::array<Taker, kLargestPredictedGroup> takers;
    std::ranges::transform(seats, takers.begin(), [&](const Seat& seat) {
      return Taker{&profiles_[seat.workload], traits_of(seat.workload)};
    });
    return take_turns({takers.data(), seats.size()}, mechanism != Mechanism::timeslice, card_,
                      constants);
  }
  const Contention contention(card_, constants);
  std::array<Tenant, kLargestPredictedGroup> tenants;
  std::ranges::transform(seats, tenants.begin(), [&](const Seat& seat) {
    return contention.tenant(profiles_[seat.workload], traits_of(seat.workload), seat.share,
                             seat.remainder);
  });
  return contention.balance({tenants.data(), seats.size()}, supply);
}

}  // namespace cowatt
