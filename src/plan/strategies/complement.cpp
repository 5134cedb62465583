#include <algorithm>

#include "plan/group_plan.hpp"
#include "plan/strategies/strategies.hpp"

namespace cowatt {

Solution plan_complement(const Menu& menu) {
  const std::vector<std::size_t> memory_bound_first = menu.ranked_by([](const Menu::Item& item) {
    return std::max(item.profile->tensor, item.profile->alu) - item.profile->dram_load;
  });
  Solution solution = plan_groups(menu, pair_off(menu, memory_bound_first, Partner::last));
  note_guessed_dram(menu, solution);
  return solution;
}

}  // namespace cowatt
