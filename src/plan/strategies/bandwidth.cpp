// First-fit decreasing, with DRAM bandwidth as the size of a workload.

#include <algorithm>
#include <functional>
#include <iterator>

#include "plan/group_plan.hpp"
#include "plan/strategies/strategies.hpp"

namespace cowatt {
namespace {

/// Lets a workload that fills DRAM be joined by one that hardly uses it.
constexpr double kFull = 1.02;

/// A group grows only into one that is `allowed`.
template <typename Allowed>
std::vector<Lineup> pack(const Menu& menu, std::span<const std::size_t> workloads,
                         Allowed allowed) {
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
    if (!allowed(grown)) {
      return false;
    }
    group = std::move(grown);
    return true;
  };
  for (const std::size_t workload : workloads) {
    if (std::ranges::none_of(groups, [&](Lineup& group) { return joins(group, workload); })) {
      groups.push_back({workload});
    }
  }
  std::erase_if(groups, [](const Lineup& group) { return group.size() == 1; });
  return groups;
}

}  // namespace

Solution plan_bandwidth(const Menu& menu) {
  std::vector<std::size_t> left =
      menu.ranked_by([](const Menu::Item& item) { return -item.profile->dram; });
  const auto possible = [&](const Lineup& group) { return can_share(menu, group); };
  // A triple may have been tried though none of its pairs was, so whole groups are judged first.
  std::vector<Lineup> groups = pack(menu, left, [](const Lineup&) { return true; });
  std::erase_if(groups, std::not_fn(possible));
  for (const Lineup& group : groups) {
    std::erase_if(left, [&](std::size_t one) { return std::ranges::binary_search(group, one); });
  }
  std::ranges::move(pack(menu, left, possible), std::back_inserter(groups));
  Solution solution = plan_groups(menu, groups);
  note_guessed_dram(menu, solution);
  return solution;
}

}  // namespace cowatt
