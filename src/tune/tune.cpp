#include "tune/tune.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cowatt::tune {
namespace {

Tuning tune(const Request& request, const Configuration& subject, const Aim& aim,
            std::span<const Setting> settings, bool confirm, const Probe& probe) {
  Tuning tuning = search(
      settings, aim,
      {.budget = request.budget, .prior = prior_for(subject, request.sweeps), .confirm = confirm},
      probe);
  if (!tuning.best) {
    const Score nearest = std::ranges::min(tuning.scores, {}, &Score::strain);
    throw Error(
        Fault::input,
        fmt::format("no setting that was tried keeps the limits; the nearest has a slowdown "
                    "of {:.3f} and a throughput of {:.3f}",
                    nearest.slowdown, 1 / nearest.time_ratio),
        "loosen --max-slowdown or --min-throughput");
  }
  return tuning;
}

}  // namespace

Result replay(const Request& request, const std::vector<std::string>& workloads,
              const std::string& gpu) {
  const Sweep& sweep = find_sweep(request.sweeps, workloads, gpu);
  validate(request.goal, workloads);
  Result result{.configuration = sweep.configuration,
                .origin = sweep.origin,
                .replayed = true,
                .goal = request.goal};
  result.tuning =
      tune(request, sweep.configuration, aim_for(sweep.configuration, request.goal, request.sweeps),
           sweep.settings(), false, [&](const Setting& setting) { return sweep.at(setting); });
  result.recipe = recipe_for(result.tuning.readings[*result.tuning.best].setting, "0", {});
  return result;
}

Result measure(const Request& request, Subject& subject, ClockControl& control,
               std::span<const Setting> settings, const std::function<void(const Trial&)>& record) {
  Result result{.configuration = subject.configuration(), .goal = request.goal};
  Aim aim{.goal = request.goal, .workloads = result.configuration.workloads()};
  const auto keep = [&](Trial trial, const Setting& setting) {
    trial.configuration = at_setting(trial.configuration, setting);
    trial.stage = "tune";
    result.origin = trial.origin;
    record(trial);
    return reading_of(trial);
  };
  for (const Trial& trial : subject.prepare()) {
    aim.alone.push_back(keep(trial, {}));
  }
  result.tuning =
      tune(request, result.configuration, aim, settings, true, [&](const Setting& setting) {
        control.hold(setting);
        Trial trial = subject.measure();
        control.confirm();
        return keep(std::move(trial), setting);
      });
  return result;
}

}  // namespace cowatt::tune
