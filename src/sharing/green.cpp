#include "sharing/green.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "sharing/mechanism.hpp"

namespace cowatt {
namespace {

int grouped_sms(const Member& member, const SmLayout& layout) {
  return member.sms - (member.remainder ? layout.remainder_sms() : 0);
}

}  // namespace

std::optional<Configuration> on_green(const GpuInfo& gpu, std::span<const std::string> workloads,
                                      std::span<const double> shares,
                                      std::size_t remainder_holder) {
  const SmLayout& layout = gpu.sms;
  std::vector<Member> members;
  int free_groups = layout.groups;
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    const bool holder = i == remainder_holder && layout.remainder_sms() > 0;
    // A remainder smaller than a group is too little to stand alone.
    const int groups = holder && layout.remainder_sms() >= layout.group_sms ? 0 : 1;
    free_groups -= groups;
    members.push_back({.workload = workloads[i],
                       .sms = groups * layout.group_sms + (holder ? layout.remainder_sms() : 0),
                       .remainder = holder});
  }
  if (free_groups < 0) {
    return std::nullopt;
  }
  const double sms_per_share = layout.total / std::accumulate(shares.begin(), shares.end(), 0.0);
  const auto shortfall = [&](std::size_t i) { return shares[i] * sms_per_share - members[i].sms; };
  for (; free_groups > 0; --free_groups) {
    std::size_t neediest = 0;
    for (std::size_t i = 1; i < members.size(); ++i) {
      neediest = shortfall(i) > shortfall(neediest) ? i : neediest;
    }
    members[neediest].sms += layout.group_sms;
  }
  return configure(gpu, Mechanism::green, std::move(members));
}

bool offered(std::span<const Member> members, const SmLayout& layout) {
  if (layout.groups == 0) {
    return false;
  }
  int groups = 0;
  for (const Member& member : members) {
    const int sms = grouped_sms(member, layout);
    if (member.sms <= 0 || sms < 0 || sms % layout.group_sms != 0) {
      return false;
    }
    groups += sms / layout.group_sms;
  }
  const auto holders = std::ranges::count_if(members, &Member::remainder);
  return groups <= layout.groups && holders <= (layout.remainder_sms() > 0 ? 1 : 0);
}

bool is_even(const Configuration& configuration, const SmLayout& layout) {
  const double share = layout.total / static_cast<double>(configuration.members.size());
  return configuration.mechanism == Mechanism::green &&
         std::ranges::all_of(configuration.members, [&](const Member& member) {
           return std::abs(member.sms - share) <= 0.7 * layout.group_sms;
         });
}

std::vector<Placement> place_green(std::span<const Member> members, const GpuInfo& gpu) {
  const SmLayout& layout = gpu.sms;
  if (layout.groups == 0) {
    throw Error(Fault::machine,
                fmt::format("{} has no green contexts: {}", gpu.name, layout.why_none),
                "use --mechanism streams");
  }
  if (!offered(members, layout)) {
    throw Error(Fault::machine, "the driver offers no such split",
                fmt::format("this GPU has {} groups of {} SMs and a remainder of {}", layout.groups,
                            layout.group_sms, layout.remainder_sms()));
  }
  std::vector<Placement> placements;
  int next_group = 0;
  for (const Member& member : members) {
    const int groups = grouped_sms(member, layout) / layout.group_sms;
    placements.push_back({.first_group = member.remainder ? layout.groups - groups : next_group,
                          .groups = groups,
                          .remainder = member.remainder,
                          .priority = member.priority});
    next_group += member.remainder ? 0 : groups;
  }
  return placements;
}

}  // namespace cowatt
