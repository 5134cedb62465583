#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/profile.hpp"

namespace cowatt {

/// How a group's SMs are divided among its members.
enum class Partition { none, even, proportional, knee, searched };

[[nodiscard]] std::string_view to_string(Partition partition);
/// Ignores letter case. Throws an input error that lists the rules.
[[nodiscard]] Partition parse_partition(std::string_view text);

/// The share of the SMs that a workload asks for under a rule. For `proportional` it is what its
/// reference rate would take if it scaled as it does on few SMs. For `knee` it is the least on
/// which it reaches 90% of that rate. Under the other rules every workload asks for all.
[[nodiscard]] double demand(Partition partition, const Profile& profile);

/// The shares, which add up to 1, that members with these `demands` get.
[[nodiscard]] std::vector<double> shares_for(Partition partition, std::vector<double> demands);

}  // namespace cowatt
