#include "tune/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "core/outcome.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt::tune {
namespace {

void clear_fixed_axes(std::vector<Reading>& readings) {
  for (const auto axis : {&Setting::core_mhz, &Setting::mem_mhz, &Setting::power_limit_w}) {
    const auto first = readings.front().setting.*axis;
    if (std::ranges::all_of(readings,
                            [&](const Reading& one) { return one.setting.*axis == first; })) {
      for (Reading& reading : readings) {
        reading.setting.*axis = std::nullopt;
      }
    }
  }
}

std::string names_of(const std::vector<std::string>& workloads) {
  return excerpt(join(workloads, " + "));
}

}  // namespace

std::vector<Setting> Sweep::settings() const {
  std::vector<Setting> all(readings.size());
  std::ranges::transform(readings, all.begin(), &Reading::setting);
  return all;
}

const Reading& Sweep::at(const Setting& setting) const {
  return *std::ranges::find(readings, setting, &Reading::setting);
}

std::vector<Sweep> sweeps_in(std::span<const Trial> trials) {
  std::map<Configuration, const Observations*> achieved;
  for (const Trial& trial : trials) {
    if (trial.status == Status::valid) {
      achieved[trial.configuration] = &trial.observations;
    }
  }
  std::map<Configuration, Sweep> found;
  for (const Outcome& outcome : average_repeats(trials)) {
    const Observations& seen = *achieved.at(outcome.configuration);
    Reading reading{.setting = setting_of(outcome.configuration),
                    .power_w = outcome.power_w.mean,
                    .core_mhz = seen.core_mhz,
                    .mem_mhz = seen.mem_mhz,
                    .repeats = outcome.repeats};
    for (const Estimate& rate : outcome.rates_per_s) {
      reading.rates_per_s.push_back(rate.mean);
    }
    if (std::ranges::min(reading.rates_per_s) > 0) {
      Sweep& sweep = found[at_setting(outcome.configuration, {})];
      sweep.origin = std::max(sweep.origin, outcome.origin);
      sweep.readings.push_back(std::move(reading));
    }
  }
  std::vector<Sweep> sweeps;
  for (auto& [configuration, sweep] : found) {
    sweep.configuration = configuration;
    clear_fixed_axes(sweep.readings);
    sweeps.push_back(std::move(sweep));
  }
  return sweeps;
}

const Sweep& find_sweep(std::span<const Sweep> sweeps, std::vector<std::string> workloads,
                        const std::string& gpu) {
  std::ranges::sort(workloads);
  std::set<std::string> names;
  std::map<std::string, const Sweep*> by_model;
  for (const Sweep& sweep : sweeps) {
    const auto members = sweep.configuration.workloads();
    names.insert(members.begin(), members.end());
    if (members == workloads && sweep.readings.size() > 1) {
      const Sweep*& fullest = by_model[sweep.configuration.gpu];
      if (fullest == nullptr || sweep.readings.size() >= fullest->readings.size()) {
        fullest = &sweep;
      }
    }
  }
  for (const std::string& workload : workloads) {
    if (!names.contains(workload)) {
      throw Error(Fault::input, fmt::format("the table has no workload '{}'", excerpt(workload)),
                  printable(suggest(workload, std::vector(names.begin(), names.end()))));
    }
  }
  if (by_model.empty()) {
    throw Error(Fault::input, fmt::format("the table has no sweep of '{}'", names_of(workloads)),
                "give it trials that differ in core_mhz, mem_mhz or power_limit_w; where there is "
                "a column locked_core_mhz, that is the setting");
  }
  std::vector<std::string> models;
  std::vector<const Sweep*> fitting;
  for (const auto& [model, sweep] : by_model) {
    if (lower(model) == lower(gpu)) {
      return *sweep;
    }
    models.push_back(printable(model));
    if (lower(model).find(lower(gpu)) != std::string::npos) {
      fitting.push_back(sweep);
    }
  }
  if (fitting.size() != 1) {
    throw Error(Fault::input,
                fmt::format("'{}' was swept on {}", names_of(workloads), join(models, " and ")),
                "name one with --gpu");
  }
  return *fitting.front();
}

std::vector<std::vector<Reading>> prior_for(const Configuration& subject,
                                            std::span<const Sweep> sweeps) {
  std::vector<std::vector<Reading>> prior;
  for (const Sweep& sweep : sweeps) {
    const auto& members = sweep.configuration.members;
    if (sweep.configuration.gpu == subject.gpu && members.size() == 1 &&
        sweep.readings.size() > 1 && subject.workloads() != sweep.configuration.workloads()) {
      prior.push_back(sweep.readings);
    }
  }
  return prior;
}

Aim aim_for(const Configuration& subject, const Goal& goal, std::span<const Sweep> sweeps) {
  Aim aim{.goal = goal, .workloads = subject.workloads()};
  if (aim.workloads.size() == 1) {
    return aim;
  }
  for (const std::string& workload : aim.workloads) {
    const Reading* fastest = nullptr;
    for (const Sweep& sweep : sweeps) {
      if (sweep.configuration.gpu == subject.gpu &&
          sweep.configuration.workloads() == std::vector{workload}) {
        const Reading& baseline = sweep.at(baseline_of(sweep.settings()));
        if (fastest == nullptr || baseline.rates_per_s[0] > fastest->rates_per_s[0]) {
          fastest = &baseline;
        }
      }
    }
    if (fastest == nullptr) {
      throw Error(Fault::input, fmt::format("'{}' never ran alone in the table", excerpt(workload)),
                  "add a solo trial of it, which the group's slowdown and saving are against");
    }
    aim.alone.push_back(*fastest);
  }
  return aim;
}

}  // namespace cowatt::tune
