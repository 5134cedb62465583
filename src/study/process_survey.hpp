#pragma once

#include "study/lab.hpp"
#include "study/survey.hpp"

namespace cowatt {

/// Takes from `survey` what the rig cannot run, and adds each workload alone and every pair under
/// the mechanisms of the rig's crew.
void fit_to_crew(Survey& survey, const Rig& rig);

/// Makes the work long enough to hold a few units of each command, unless `goal` gives any. Throws
/// an input error if it gives a command less than one. The lab must have its solo trials.
void fit_work_to_commands(Goal& goal, const Lab& lab);

}  // namespace cowatt
