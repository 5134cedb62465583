#pragma once

#include <vector>

#include "plan/planner.hpp"
#include "study/lab.hpp"

namespace cowatt {

/// A plan with everything that it was chosen from.
struct Decision {
  std::vector<Outcome> outcomes;
  References references;
  Solution solution;
  /// False if no plan is as fast as the goal asks; the solution is then the fastest.
  bool goal_met = true;
};

/// The best plan made of `outcomes`, or the fastest if none is as fast as `goal` asks.
[[nodiscard]] Decision decide(std::vector<Outcome> outcomes, Goal goal);

/// Plans, measures the plan's configurations and the references again on this card, and replans,
/// until the plan rests on confirmed figures only. The best of many noisy trials is likely to be a
/// lucky one, and stored trials may come from another card.
[[nodiscard]] Decision confirm_plan(Lab& lab);

}  // namespace cowatt
