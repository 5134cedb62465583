// First-fit decreasing, with DRAM bandwidth as the size of a workload.

#include <algorithm>

#include "plan/group_plan.hpp"
#include "plan/strategies/strategies.hpp"

namespace cowatt {
namespace {

/// Lets a workload that fills DRAM be joined by one that hardly uses it.
constexpr double kFull = 1.02;

}  // namespace

Solution plan_bandwidth(const Menu& menu) {
  std::vector<Lineup> groups;
  const auto joins = [&](Lineup& group, std::size_t newcomer) {
    double dram = menu[newcomer].profile->dram;
    for (const std::size_t member : group) {
      dram += menu[member].profile->dram;
    }
    if (dram > kFull || std::ssize(group) >= menu.scope().largest_group) {
      return false;
    }
    Lineup grown = group;
    grown.insert(std::ranges::lower_bound(grown, newcomer), newcomer);
    if (!can_share(menu, grown)) {
      return false;
    }
    group = std::move(grown);
    return true;
  };
  for (const std::size_t workload :
       menu.ranked_by([](const Menu::Item& item) { return -item.profile->dram; })) {
    if (std::ranges::none_of(groups, [&](Lineup& group) { return joins(group, workload); })) {
      groups.push_back({workload});
    }
  }
  std::erase_if(groups, [](const Lineup& group) { return group.size() == 1; });
  Solution solution = plan_groups(menu, groups);
  note_guessed_dram(menu, solution);
  return solution;
}

}  // namespace cowatt
