#pragma once

#include "core/outcome.hpp"
#include "core/trial.hpp"
#include "exec/rig.hpp"
#include "meter/window.hpp"

namespace cowatt {

/// Runs `configuration` in a steady state, measures a window of it, and checks its outputs.
///
/// What goes wrong with the workloads comes back as the trial's status and note: a wrong output,
/// a launch that fails, a stuck kernel, another process on the GPU. A failing sensor and an
/// interruption are thrown.
[[nodiscard]] Trial run_trial(Rig& rig, const Configuration& configuration,
                              const WindowRules& rules);

// The steps by which a trial is filled in, for other ways to run one.
[[nodiscard]] Trial blank_trial(Rig& rig, const Configuration& configuration);
void record_pace(MemberResult& result, const Estimate& rate, const std::optional<Latency>& latency);
void record_window(Trial& trial, const Window& window, const WindowRules& rules);

/// The power of the GPU with a context and no work.
[[nodiscard]] Estimate measure_idle_power(Rig& rig);

/// Runs `configuration` unmeasured, to bring the card to a working temperature.
void warm_up(Rig& rig, const Configuration& configuration, double seconds);

}  // namespace cowatt
