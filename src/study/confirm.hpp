#pragma once

#include "study/lab.hpp"

namespace cowatt {

/// Plans, measures the plan's configurations and the references again on this card, and replans,
/// until the plan rests on confirmed figures only. The best of many noisy trials is likely to be a
/// lucky one, and stored trials may come from another card.
[[nodiscard]] Decision confirm_plan(Lab& lab);

}  // namespace cowatt
