#pragma once

#include "exec/plan_runner.hpp"
#include "exec/trial_runner.hpp"

namespace cowatt {

// For a rig with a crew. A command cannot be paused or moved, and may take seconds to start. So it
// is started afresh for each configuration, which is measured only once all members are at work.

/// As `run_trial`. With a command the window lasts until each member has shown progress twice, and
/// the slowest has just done so.
[[nodiscard]] Trial run_crew_trial(Rig& rig, const Configuration& configuration,
                                   const WindowRules& rules);

/// As `run_plan`, unless the crew has commands. Then each phase is measured apart, after
/// `warmup_s`, until all its members have done their share of the work, and the phases are added
/// up. That counts fractions of a unit, and leaves `PlanRun::iterations` empty.
[[nodiscard]] PlanRun run_crew_plan(Rig& rig, const Plan& plan, double warmup_s);

}  // namespace cowatt
