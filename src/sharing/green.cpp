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

std::vector<Member> smallest_members(const SmLayout& layout, std::span<const std::string> workloads,
                                     std::size_t remainder_holder) {
  std::vector<Member> members;
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    const bool holder = i == remainder_holder && layout.remainder_sms() > 0;
    // A remainder smaller than a group is too little to stand alone.
    const int groups = holder && layout.remainder_sms() >= layout.group_sms ? 0 : 1;
    members.push_back({.workload = workloads[i],
                       .sms = groups * layout.group_sms + (holder ? layout.remainder_sms() : 0),
                       .remainder = holder});
  }
  return members;
}

/// Negative if `members` need more groups than there are.
int free_groups(std::span<const Member> members, const SmLayout& layout) {
  if (layout.groups == 0) {
    return -1;
  }
  int groups = layout.groups;
  for (const Member& member : members) {
    groups -= grouped_sms(member, layout) / layout.group_sms;
  }
  return groups;
}

/// Adds to `splits` every way to give `spare` groups to the members from `first` on.
void deal(const GpuInfo& gpu, std::vector<Member>& members, std::size_t first, int spare,
          std::vector<Configuration>& splits) {
  const bool last = first + 1 == members.size();
  const int least_sms = members[first].sms;
  for (int given = last ? std::max(spare, 0) : 0; given <= spare; ++given) {
    members[first].sms = least_sms + given * gpu.sms.group_sms;
    if (last) {
      splits.push_back(configure(gpu, Mechanism::green, members));
    } else {
      deal(gpu, members, first + 1, spare - given, splits);
    }
  }
  members[first].sms = least_sms;
}

}  // namespace

std::optional<Configuration> on_green(const GpuInfo& gpu, std::span<const std::string> workloads,
                                      std::span<const double> shares,
                                      std::size_t remainder_holder) {
  const SmLayout& layout = gpu.sms;
  std::vector<Member> members = smallest_members(layout, workloads, remainder_holder);
  int spare = free_groups(members, layout);
  if (spare < 0) {
    return std::nullopt;
  }
  const double sms_per_share = layout.total / std::accumulate(shares.begin(), shares.end(), 0.0);
  const auto shortfall = [&](std::size_t i) { return shares[i] * sms_per_share - members[i].sms; };
  for (; spare > 0; --spare) {
    std::size_t neediest = 0;
    for (std::size_t i = 1; i < members.size(); ++i) {
      neediest = shortfall(i) > shortfall(neediest) ? i : neediest;
    }
    members[neediest].sms += layout.group_sms;
  }
  return configure(gpu, Mechanism::green, std::move(members));
}

std::vector<Configuration> all_splits(const GpuInfo& gpu, std::span<const std::string> workloads) {
  const SmLayout& layout = gpu.sms;
  std::vector<Configuration> splits;
  const std::size_t holders = layout.remainder_sms() > 0 ? workloads.size() : 1;
  for (std::size_t holder = 0; holder < holders; ++holder) {
    std::vector<Member> members = smallest_members(layout, workloads, holder);
    if (grouped_sms(members[holder], layout) == 0) {
      members[holder].sms += layout.group_sms;
    }
    deal(gpu, members, 0, free_groups(members, layout), splits);
  }
  return splits;
}

bool offered(std::span<const Member> members, const SmLayout& layout) {
  if (layout.groups == 0) {
    return false;
  }
  for (const Member& member : members) {
    const int sms = grouped_sms(member, layout);
    if (member.sms <= 0 || sms < 0 || sms % layout.group_sms != 0) {
      return false;
    }
  }
  const auto holders = std::ranges::count_if(members, &Member::remainder);
  return free_groups(members, layout) >= 0 && holders <= (layout.remainder_sms() > 0 ? 1 : 0);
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
