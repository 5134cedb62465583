#include "cli/machine_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "core/outcome.hpp"
#include "core/table_reader.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "plan/trial_selection.hpp"
#include "store/measure_file.hpp"
#include "store/sqlite.hpp"
#include "store/store.hpp"
#include "store/trial_table.hpp"

namespace cowatt::cli {
namespace {

using Names = std::set<std::string>;

struct Records {
  /// Valid and solo.
  std::vector<Trial> trials;
  std::vector<MachineCost> runs;
  /// Whether the runs were measured side by side, and so are there to be compared.
  bool side_by_side = false;
};

const std::string& workload_of(const Trial& trial) {
  return trial.configuration.members.front().workload;
}

Records read_file(const std::filesystem::path& file, std::vector<std::string>& warnings) {
  Records records;
  if (sqlite::is_database(file)) {
    const Store store(file, Store::Mode::read);
    records.trials = store.trials();
    for (const JobRecord& job : store.jobs("")) {
      if (job.alone && job.energy_j > 0 && job.memory_bytes != 0) {
        records.runs.push_back({.machine = job.gpu,
                                .workload = job.command,
                                .whole_run = true,
                                .origin = job.origin,
                                .time_s = job.time_s,
                                .gpu_energy_j = job.energy_j});
      }
    }
  } else if (const std::string text = read_text_file(file, kMaxTableMib);
             trim(text).starts_with('{')) {
    records.runs = parse_measure_json(display_name(file), text, warnings);
    records.side_by_side = true;
  } else {
    records.trials = parse_trial_table(display_name(file), text);
  }
  std::erase_if(records.trials, [](const Trial& trial) {
    return trial.status != Status::valid || trial.configuration.mechanism != Mechanism::solo;
  });
  return records;
}

Records read_argument(const std::string& argument, std::vector<std::string>& warnings) {
  const std::size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || equals == 0 || std::filesystem::exists(argument, ignored)) {
    return read_file(argument, warnings);
  }
  Records records = read_file(argument.substr(equals + 1), warnings);
  const std::string name = repaired_utf8(argument.substr(0, equals));
  Names machines;
  for (Trial& trial : records.trials) {
    machines.insert(std::exchange(trial.configuration.gpu, name));
  }
  for (MachineCost& run : records.runs) {
    machines.insert(std::exchange(run.machine, name));
  }
  if (machines.size() > 1) {
    throw Error(
        Fault::input,
        fmt::format("'{}' gives one name to {} machines", excerpt(argument), machines.size()),
        "leave out the name");
  }
  return records;
}

Names workloads_in(const Records& records) {
  Names names;
  for (const Trial& trial : records.trials) {
    names.insert(workload_of(trial));
  }
  for (const MachineCost& run : records.runs) {
    names.insert(run.workload);
  }
  return names;
}

std::string choices_text(const std::string& name, const Names& names) {
  return printable(suggest(name, std::vector(names.begin(), names.end())));
}

std::string setting_text(const Configuration& configuration, int whole_sms) {
  const int sms = configuration.members.front().sms;
  std::vector<std::string> parts;
  for (const auto& [value, unit] :
       {std::pair{sms > 0 && sms < whole_sms ? std::optional(sms) : std::nullopt, "SMs"},
        {configuration.locked_core_mhz, "MHz"},
        {configuration.locked_mem_mhz, "MHz memory"},
        {configuration.power_limit_w, "W limit"}}) {
    if (value) {
      parts.push_back(fmt::format("{} {}", *value, unit));
    }
  }
  return join(parts, ", ");
}

/// The trials of each GPU model and workload are sifted as for a plan.
void add_trial_costs(std::vector<Trial> trials, std::vector<MachineCost>& costs,
                     std::vector<std::string>& warnings) {
  std::map<std::pair<std::string, std::string>, std::vector<Trial>> groups;
  for (Trial& trial : trials) {
    auto& group = groups[{trial.configuration.gpu, workload_of(trial)}];
    group.push_back(std::move(trial));
  }
  for (auto& [key, group] : groups) {
    const Selection selection = select_trials(std::move(group), {});
    for (const std::string& warning : selection.warnings) {
      warnings.push_back(printable(key.first) + ": " + warning);
    }
    int whole_sms = 0;
    std::string parameters;
    for (const Trial& trial : selection.trials) {
      whole_sms =
          std::max({whole_sms, trial.environment.gpu_sms, trial.configuration.members[0].sms});
      parameters = std::max(parameters, trial.results.front().parameters);
    }
    for (const Outcome& outcome : average_repeats(selection.trials)) {
      const double time_s = 1 / outcome.rates_per_s.front().mean;
      costs.push_back({.machine = key.first,
                       .workload = key.second,
                       .setting = setting_text(outcome.configuration, whole_sms),
                       .parameters = parameters,
                       .origin = outcome.origin,
                       .time_s = time_s,
                       .gpu_energy_j = outcome.power_w.mean * time_s});
    }
  }
}

/// Different commands on one machine are ways to do the work, not repeats.
void tell_workloads_apart(std::vector<MachineCost>& costs) {
  std::map<std::string, Names> workloads;
  for (const MachineCost& cost : costs) {
    workloads[cost.machine].insert(cost.workload);
  }
  for (MachineCost& cost : costs) {
    if (workloads[cost.machine].size() > 1) {
      cost.setting = cost.workload + (cost.setting.empty() ? "" : ", ") + cost.setting;
    }
  }
}

}  // namespace

std::vector<MachineCost> read_machine_costs(const std::vector<std::string>& files,
                                            const std::vector<std::string>& workloads,
                                            std::vector<std::string>& warnings) {
  const auto is_wanted = [&](const std::string& workload) {
    return workloads.empty() || std::ranges::count(workloads, workload) > 0;
  };
  Records all;
  Names known;
  for (const std::string& file : files) {
    Records records = read_argument(file, warnings);
    const Names names = workloads_in(records);
    if (workloads.empty() && names.size() > 1 && !records.side_by_side) {
      throw Error(Fault::input,
                  fmt::format("{} holds {} workloads", display_name(file), names.size()),
                  "name one with --workload; " + choices_text("", names));
    }
    if (std::ranges::none_of(names, is_wanted)) {
      warnings.push_back(display_name(file) + " holds no valid solo run of this work");
    }
    known.insert(names.begin(), names.end());
    std::ranges::copy_if(records.trials, std::back_inserter(all.trials), is_wanted, workload_of);
    std::ranges::copy_if(records.runs, std::back_inserter(all.runs), is_wanted,
                         &MachineCost::workload);
  }
  if (known.empty()) {
    throw Error(Fault::input, "no file holds a valid run of a workload alone",
                "measure it on each machine with 'cowatt study' or 'cowatt measure -o FILE'");
  }
  for (const std::string& workload : workloads) {
    if (!known.contains(workload)) {
      throw Error(Fault::input,
                  fmt::format("there is no valid solo run of '{}'", excerpt(workload)),
                  choices_text(workload, known));
    }
  }
  if (workloads.empty() && known.size() > 1) {
    warnings.emplace_back("workloads with different names are taken to do the same work");
  }
  add_trial_costs(std::move(all.trials), all.runs, warnings);
  tell_workloads_apart(all.runs);
  return std::move(all.runs);
}

std::string find_machine(const std::string& name, const std::vector<std::string>& machines) {
  std::vector<std::string> matches;
  for (const std::string& machine : machines) {
    if (lower(machine) == lower(name)) {
      return machine;
    }
    if (lower(machine).find(lower(name)) != std::string::npos) {
      matches.push_back(machine);
    }
  }
  if (matches.size() != 1) {
    throw Error(Fault::input,
                fmt::format("'{}' names {}", excerpt(name), count_of(matches.size(), "machine")),
                printable(suggest(name, machines)));
  }
  return matches.front();
}

}  // namespace cowatt::cli
