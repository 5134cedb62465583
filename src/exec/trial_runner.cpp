#include "exec/trial_runner.hpp"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "core/text.hpp"
#include "core/timestamp.hpp"
#include "exec/rates.hpp"
#include "exec/team.hpp"

namespace cowatt {
namespace {

/// Judges by the blocks that the milestones cover so far.
bool rates_precise(const Team& team, std::span<const double> edges_s, double precision) {
  for (std::size_t i = 0; i < team.size(); ++i) {
    const auto milestones = team.lane(i).milestones();
    auto known = edges_s;
    while (!known.empty() && (milestones.empty() || known.back() > milestones.back().time_s)) {
      known = known.first(known.size() - 1);
    }
    if (known.size() < 3 || !rate_between(milestones, known).within(precision)) {
      return false;
    }
  }
  return true;
}

void measure(Rig& rig, Team& team, const WindowRules& rules, Trial& trial) {
  auto intruders = rig.intruders();
  team.start();
  const Window window = measure_window(rig.meter(), rules, [&](std::span<const double> edges_s) {
    team.check_health();
    return rates_precise(team, edges_s, rules.precision);
  });
  intruders = intruders ? intruders : rig.intruders();
  team.finish();

  for (std::size_t i = 0; i < team.size(); ++i) {
    const std::vector<Milestone> milestones = team.lane(i).milestones();
    const Estimate rate = rate_between(milestones, window.edges_s);
    auto latency = latency_between(milestones, window.edges_s.front(), window.edges_s.back());
    if (trial.origin == Origin::simulated && rate.mean > 0) {
      // Simulated work flows evenly.
      latency = {1 / rate.mean, 1 / rate.mean};
    }
    record_pace(trial.results[i], rate, latency);
  }
  record_window(trial, window, rules);
  if (const auto problem = team.verify()) {
    trial.status = Status::wrong_output;
    trial.note = *problem;
  } else if (intruders) {
    trial.status = Status::disturbed;
    trial.note = *intruders;
  }
}

}  // namespace

Trial blank_trial(Rig& rig, const Configuration& configuration) {
  std::random_device entropy;
  // The letter keeps a spreadsheet from reading an id such as 12e34 as a number.
  Trial trial{.id = fmt::format("t{:08x}{:04x}", entropy(), entropy() & 0xffffU),
              .configuration = configuration,
              .energy_source = rig.meter().source(),
              .environment = rig.environment(),
              .origin = rig.info().origin,
              .started_at = utc_text(std::floor(unix_time_s()))};
  for (const Member& member : configuration.members) {
    const Workload& workload = rig.workload(member.workload);
    trial.results.push_back({.parameters = workload.parameters,
                             .source_hash = workload.source_hash,
                             .flops = workload.demand.flops,
                             .dram_bytes = workload.demand.dram_bytes,
                             .memory_bytes = workload.demand.memory_bytes});
  }
  return trial;
}

void record_pace(MemberResult& result, const Estimate& rate,
                 const std::optional<Latency>& latency) {
  if (latency) {
    result.p50_s = latency->p50_s;
    result.p99_s = latency->p99_s;
  }
  result.rate_per_s = rate.mean;
  result.rate_ci_per_s = rate.ci;
}

void record_window(Trial& trial, const Window& window, const WindowRules& rules) {
  trial.power_w = window.power_w.mean;
  trial.power_ci_w = window.power_w.ci;
  trial.warmup_s = rules.warmup_s;
  trial.window_s = window.seconds();
  trial.observations = window.observations;
  trial.counters = window.counters;
  trial.note = join(window.warnings, "; ");
}

Trial run_trial(Rig& rig, const Configuration& configuration, const WindowRules& rules) {
  rig.checkpoint();
  Trial trial = blank_trial(rig, configuration);
  bool launched = false;
  try {
    Team team(rig, configuration);
    launched = true;
    measure(rig, team, rules, trial);
  } catch (const Stuck& error) {
    trial.status = Status::stuck;
    trial.note = fmt::format("{}; {}", error.what(), error.remedy());
  } catch (const Error& error) {
    if (launched && error.fault() != Fault::workload) {
      throw;
    }
    trial.status = Status::failed;
    trial.note = fmt::format("{}; {}", error.what(), error.remedy());
  }
  return trial;
}

Estimate measure_idle_power(Rig& rig) {
  const WindowRules rules{.warmup_s = 0.4, .least_s = 0.3, .most_s = 0.6};
  return measure_window(rig.meter(), rules,
                        [&](std::span<const double>) {
                          rig.checkpoint();
                          return true;
                        })
      .power_w;
}

void warm_up(Rig& rig, const Configuration& configuration, double seconds) {
  constexpr double kPollS = 0.05;
  Clock& clock = rig.gpu().clock();
  try {
    Team team(rig, configuration);
    team.start();
    for (const double end_s = clock.now_s() + seconds; clock.now_s() < end_s;) {
      team.check_health();
      clock.sleep_s(kPollS);
    }
    team.finish();
  } catch (const Error& error) {
    throw error.at("warming up with " + describe(configuration));
  }
}

}  // namespace cowatt
