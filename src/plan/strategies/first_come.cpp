#include <algorithm>

#include "plan/group_plan.hpp"
#include "plan/strategies/strategies.hpp"

namespace cowatt {

Solution plan_first_come(const Menu& menu) {
  const std::vector<std::string>& arrival = menu.scope().arrival;
  const std::vector<std::size_t> queue = menu.ranked_by([&](const Menu::Item& item) {
    return static_cast<double>(std::ranges::find(arrival, item.name) - arrival.begin());
  });
  return plan_groups(menu, pair_off(menu, queue, Partner::first));
}

}  // namespace cowatt
