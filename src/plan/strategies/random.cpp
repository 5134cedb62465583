#include <random>

#include "plan/group_plan.hpp"
#include "plan/strategies/strategies.hpp"

namespace cowatt {

Solution plan_random(const Menu& menu) {
  // Unlike std::shuffle, this gives the same order with every standard library.
  std::mt19937_64 random(menu.scope().seed);
  std::vector<std::size_t> queue = menu.everyone();
  for (std::size_t left = queue.size(); left > 1; --left) {
    std::swap(queue[left - 1], queue[random() % left]);
  }
  return plan_groups(menu, pair_off(menu, std::move(queue), Partner::first));
}

}  // namespace cowatt
