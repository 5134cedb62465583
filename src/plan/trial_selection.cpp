#include "plan/trial_selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"

namespace cowatt {
namespace {

std::vector<std::string> gpus_in(const std::vector<Trial>& trials) {
  std::set<std::string> gpus;
  for (const Trial& trial : trials) {
    gpus.insert(trial.configuration.gpu);
  }
  return {gpus.begin(), gpus.end()};
}

std::vector<std::string> workloads_in(const std::vector<Trial>& trials) {
  std::set<std::string> workloads;
  for (const Trial& trial : trials) {
    for (const Member& member : trial.configuration.members) {
      workloads.insert(member.workload);
    }
  }
  return {workloads.begin(), workloads.end()};
}

void keep_usable(std::vector<Trial>& trials, bool measured_only) {
  std::erase_if(trials, [](const Trial& trial) { return trial.status != Status::valid; });
  if (trials.empty()) {
    throw Error(Fault::input, "there is no valid trial to plan from",
                "measure some with 'cowatt study', or give a table with --from");
  }
  if (measured_only) {
    std::erase_if(trials, [](const Trial& trial) { return trial.origin == Origin::predicted; });
    if (trials.empty()) {
      throw Error(Fault::input, "every trial is predicted",
                  "leave out --measured-only, or measure some with 'cowatt study'");
    }
  }
}

void keep_gpu(std::vector<Trial>& trials, const std::string& wanted) {
  const std::vector<std::string> gpus = gpus_in(trials);
  std::vector<std::string> matches;
  std::ranges::copy_if(gpus, std::back_inserter(matches), [&](const std::string& gpu) {
    return lower(gpu).find(lower(wanted)) != std::string::npos;
  });
  if (std::ranges::find(gpus, wanted) != gpus.end()) {
    matches = {wanted};
  }
  if (matches.empty()) {
    throw Error(Fault::input, fmt::format("--gpu: no trial is from '{}'", printable(wanted)),
                printable(suggest(wanted, gpus)));
  }
  if (matches.size() > 1) {
    throw Error(Fault::input,
                fmt::format("the trials are from {}: {}", count_of(matches.size(), "GPU model"),
                            printable(join(matches, ", "))),
                "choose one with --gpu");
  }
  std::erase_if(trials, [&](const Trial& trial) { return trial.configuration.gpu != matches[0]; });
}

void keep_workloads(std::vector<Trial>& trials, const std::vector<std::string>& wanted) {
  const std::vector<std::string> known = workloads_in(trials);
  for (const std::string& workload : wanted) {
    if (!std::ranges::binary_search(known, workload)) {
      throw Error(Fault::input,
                  fmt::format("there is no usable trial of '{}'", printable(workload)),
                  printable(suggest(workload, known)));
    }
  }
  const std::set<std::string> names(wanted.begin(), wanted.end());
  std::erase_if(trials, [&](const Trial& trial) {
    return !std::ranges::all_of(trial.configuration.members, [&](const Member& member) {
      return names.contains(member.workload);
    });
  });
}

/// The same trial can come from two tables, and must not count as its own repeat.
void drop_copies(std::vector<Trial>& trials) {
  std::map<std::string, std::vector<Trial>> seen;
  std::erase_if(trials, [&](const Trial& trial) {
    std::vector<Trial>& namesakes = seen[trial.id];
    const bool copy = std::ranges::find(namesakes, trial) != namesakes.end();
    if (!copy) {
      namesakes.push_back(trial);
    }
    return copy;
  });
}

/// Trials that started at the same time, or do not say when, keep their order.
void sort_oldest_first(std::vector<Trial>& trials) {
  std::map<std::string, std::vector<Trial>> by_start;
  for (Trial& trial : trials) {
    std::vector<Trial>& simultaneous = by_start[trial.started_at];
    simultaneous.push_back(std::move(trial));
  }
  trials.clear();
  for (auto& [start, simultaneous] : by_start) {
    std::ranges::move(simultaneous, std::back_inserter(trials));
  }
}

/// `trials` are oldest first, here and below.
void keep_newest_driver(std::vector<Trial>& trials, std::vector<std::string>& warnings) {
  std::string newest;
  for (const Trial& trial : trials) {
    newest = trial.environment.driver.empty() ? newest : trial.environment.driver;
  }
  const std::size_t dropped = std::erase_if(trials, [&](const Trial& trial) {
    return !trial.environment.driver.empty() && trial.environment.driver != newest;
  });
  if (dropped > 0) {
    warnings.push_back(fmt::format("left out {} made with another driver than the last used, {}",
                                   count_of(dropped, "trial"), printable(newest)));
  }
}

void keep_newest_power_limit(std::vector<Trial>& trials, std::vector<std::string>& warnings) {
  // A limit that the configuration asked for is a choice for the planner, not part of the machine.
  const auto imposed = [](const Trial& trial) {
    return trial.configuration.power_limit_w ? std::nullopt
                                             : trial.environment.enforced_power_limit_w;
  };
  std::optional<double> newest;
  for (const Trial& trial : trials) {
    newest = imposed(trial) ? imposed(trial) : newest;
  }
  const std::size_t dropped = std::erase_if(
      trials, [&](const Trial& trial) { return imposed(trial) && imposed(trial) != newest; });
  if (dropped > 0) {
    warnings.push_back(
        fmt::format("left out {} made under another power limit than the last in force, {:g} W",
                    count_of(dropped, "trial"), *newest));
  }
}

void keep_newest_versions(std::vector<Trial>& trials, std::vector<std::string>& warnings,
                          std::string MemberResult::* field, std::string_view what) {
  std::map<std::string, std::string> newest;
  for (const Trial& trial : trials) {
    for (std::size_t i = 0; i < trial.results.size(); ++i) {
      if (!(trial.results[i].*field).empty()) {
        newest[trial.configuration.members[i].workload] = trial.results[i].*field;
      }
    }
  }
  std::map<std::string, std::size_t> dropped;
  std::erase_if(trials, [&](const Trial& trial) {
    for (std::size_t i = 0; i < trial.results.size(); ++i) {
      const std::string& workload = trial.configuration.members[i].workload;
      const std::string& version = trial.results[i].*field;
      if (!version.empty() && version != newest.at(workload)) {
        ++dropped[workload];
        return true;
      }
    }
    return false;
  });
  for (const auto& [workload, count] : dropped) {
    warnings.push_back(fmt::format("left out {} of an older version of '{}'; the newest has {} {}",
                                   count_of(count, "trial"), printable(workload), what,
                                   printable(newest.at(workload))));
  }
}

/// A sweep whose table lacks the requested clocks looks like repeats of one configuration.
void check_clocks_agree(Selection& selection) {
  constexpr double kWidestSpread = 1.25;
  std::map<Configuration, std::set<double>> clocks_mhz;
  for (const Trial& trial : selection.trials) {
    if (trial.observations.core_mhz) {
      clocks_mhz[trial.configuration].insert(*trial.observations.core_mhz);
    }
  }
  for (const auto& [configuration, mhz] : clocks_mhz) {
    if (*mhz.rbegin() > kWidestSpread * *mhz.begin()) {
      selection.warnings.push_back(fmt::format(
          "trials of {} ran at {:.0f} to {:.0f} MHz but are averaged as repeats; if the clocks "
          "were requested, give them in a locked_core_mhz column",
          printable(describe(configuration)), *mhz.begin(), *mhz.rbegin()));
      return;
    }
  }
}

/// So do different splits in a table that lacks the SM counts.
void check_splits_agree(Selection& selection) {
  constexpr double kWidestSpread = 1.25;
  std::map<Configuration, std::set<double>> rates_per_s;
  for (const Trial& trial : selection.trials) {
    const Configuration& configuration = trial.configuration;
    if (configuration.mechanism == Mechanism::green && configuration.members.front().sms == 0) {
      rates_per_s[configuration].insert(trial.results.front().rate_per_s);
    }
  }
  for (const auto& [configuration, rates] : rates_per_s) {
    if (*rates.rbegin() > kWidestSpread * *rates.begin()) {
      selection.warnings.push_back(fmt::format(
          "trials of {} have rates from {:.4g} to {:.4g} but are averaged as repeats; if their "
          "splits differ, give them in an sms column",
          printable(describe(configuration)), *rates.begin(), *rates.rbegin()));
      return;
    }
  }
}

/// A workload that was asked for must not vanish from the plan along with its trials.
void account_for(const std::vector<std::string>& workloads, bool required, Selection& selection) {
  const std::vector<std::string> left = workloads_in(selection.trials);
  for (const std::string& workload : workloads) {
    if (std::ranges::binary_search(left, workload)) {
      continue;
    }
    const std::string cause = fmt::format("no usable trial of '{}' is left", printable(workload));
    if (required || left.empty()) {
      throw Error(Fault::input, cause,
                  "measure it alone, with the same GPU and driver as the others ('cowatt study')");
    }
    selection.warnings.push_back(cause + ", so the plan leaves it out");
  }
}

}  // namespace

Selection select_trials(std::vector<Trial> trials, const TrialFilter& filter) {
  const std::vector<std::string> recorded = workloads_in(trials);
  keep_usable(trials, filter.measured_only);
  if (!filter.gpu.empty()) {
    keep_gpu(trials, filter.gpu);
  }
  if (!filter.workloads.empty()) {
    keep_workloads(trials, filter.workloads);
  }
  if (filter.gpu.empty() && !trials.empty()) {
    keep_gpu(trials, "");  // Matches every model, and so fails if there are several.
  }
  // With --gpu, the workloads of other models are not missed.
  const std::vector<std::string> expected = filter.gpu.empty() ? recorded : workloads_in(trials);

  Selection selection;
  drop_copies(trials);
  sort_oldest_first(trials);
  keep_newest_driver(trials, selection.warnings);
  keep_newest_power_limit(trials, selection.warnings);
  keep_newest_versions(trials, selection.warnings, &MemberResult::parameters, "the parameters");
  keep_newest_versions(trials, selection.warnings, &MemberResult::source_hash, "the source hash");
  selection.trials = confirmed(std::move(trials));
  check_clocks_agree(selection);
  check_splits_agree(selection);
  const bool named = !filter.workloads.empty();
  account_for(named ? filter.workloads : expected, named, selection);
  return selection;
}

std::vector<Trial> confirmed(std::vector<Trial> trials) {
  constexpr std::string_view kConfirm = "confirm";
  std::set<std::pair<Configuration, Origin>> measured_again;
  for (const Trial& trial : trials) {
    if (trial.stage == kConfirm && trial.status == Status::valid) {
      measured_again.emplace(trial.configuration, trial.origin);
    }
  }
  std::erase_if(trials, [&](const Trial& trial) {
    return trial.stage != kConfirm && measured_again.contains({trial.configuration, trial.origin});
  });
  return trials;
}

}  // namespace cowatt
