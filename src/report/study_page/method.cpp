#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"
#include "report/plan_text.hpp"
#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {
namespace {

/// The different texts that `text_of` gives, less the empty one.
template <typename TextOf>
std::vector<std::string> distinct(const std::vector<Trial>& trials, TextOf text_of) {
  std::set<std::string> texts;
  for (const Trial& trial : trials) {
    texts.insert(text_of(trial));
  }
  texts.erase("");
  return {texts.begin(), texts.end()};
}

std::string trial_counts(const std::vector<Trial>& trials) {
  std::map<std::pair<Origin, Mechanism>, std::size_t> counts;
  for (const Trial& trial : trials) {
    ++counts[{trial.origin, trial.configuration.mechanism}];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [kind, count] : counts) {
    parts.push_back(fmt::format("{} {} {}{}", count, to_string(kind.first),
                                kind.second == Mechanism::solo ? "" : "with ",
                                in_words(kind.second)));
  }
  return join(parts, ", ");
}

std::string windows(const std::vector<Trial>& trials) {
  std::vector<double> lengths_s;
  for (const Trial& trial : trials) {
    if (trial.window_s) {
      lengths_s.push_back(*trial.window_s);
    }
  }
  return lengths_s.empty()
             ? ""
             : fmt::format("{:.1f} to {:.1f} s, median {:.1f} s", std::ranges::min(lengths_s),
                           std::ranges::max(lengths_s), median(lengths_s));
}

std::string dates(const std::vector<Trial>& trials) {
  constexpr std::size_t kDateLength = 10;
  const auto days =
      distinct(trials, [](const Trial& trial) { return trial.started_at.substr(0, kDateLength); });
  return days.size() < 2 ? join(days, "") : fmt::format("{} to {}", days.front(), days.back());
}

std::string work(const PerWorkload& work_s) {
  std::string text = fmt::format("What takes each workload {} s alone", work_s.all.value_or(1));
  for (const auto& [workload, seconds] : work_s.named) {
    text += fmt::format("; {}: {} s", workload, seconds);
  }
  return text;
}

html::Table conditions(const Findings& findings) {
  html::Table table{.title = "Conditions"};
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) {
      table.rows.push_back({name, value});
    }
  };
  const auto add_all = [&](const char* name, auto text_of) {
    add(name, join(distinct(findings.trials, text_of), ", "));
  };
  const Verdict& verdict = findings.verdict;
  add("GPU", findings.gpu());
  add_all("SMs", [](const Trial& trial) {
    return trial.environment.gpu_sms > 0 ? std::to_string(trial.environment.gpu_sms) : "";
  });
  add_all("Driver", [](const Trial& trial) { return trial.environment.driver; });
  add_all("Power limit", [](const Trial& trial) {
    const auto& limit_w = trial.environment.enforced_power_limit_w;
    return limit_w ? fmt::format("{:.0f} W", *limit_w) : "";
  });
  add("Idle power", verdict.idle_power_w ? fmt::format("{:.0f} W, {}", *verdict.idle_power_w,
                                                       to_string(findings.origin))
                                         : "");
  add_all("Energy from", [](const Trial& trial) {
    return trial.energy_source == EnergySource::counter            ? "the GPU's energy counter"
           : trial.energy_source == EnergySource::integrated_power ? "integrated power readings"
                                                                   : "";
  });
  add("Trials", trial_counts(findings.trials));
  add("Windows", windows(findings.trials));
  add("Recorded", dates(findings.trials));
  add_all("By cowatt", [](const Trial& trial) { return trial.environment.cowatt_version; });
  add("Goal", describe(verdict.goal));
  add("Work", work(verdict.goal.work_s));
  return table;
}

html::Table versions(const std::vector<Trial>& trials) {
  std::map<std::string, const MemberResult*> newest;
  for (const Trial& trial : trials) {
    for (std::size_t i = 0; i < trial.results.size(); ++i) {
      if (!trial.results[i].parameters.empty() || !trial.results[i].source_hash.empty()) {
        newest[trial.configuration.members[i].workload] = &trial.results[i];
      }
    }
  }
  html::Table table{.title = "Workloads", .columns = {{"Workload"}, {"Sizes"}, {"Source hash"}}};
  for (const auto& [workload, result] : newest) {
    table.rows.push_back({workload, result->parameters, result->source_hash});
  }
  return table;
}

}  // namespace

html::Section method_section(const Findings& findings) {
  html::Section section{.id = "method", .title = "Method"};
  const auto say = [&](const char* text) { section.blocks.emplace_back(html::Paragraph{text}); };
  if (findings.origin == Origin::simulated) {
    say(std::ranges::count(findings.trials, Origin::measured, &Trial::origin) == 0
            ? "These trials ran on a simulated GPU. Nothing on this page was measured."
            : "Some of these trials were simulated, so every figure is labelled simulated.");
  }
  say("A trial is one steady window in one configuration, and gives each member's rate and the "
      "whole GPU's power. A workload's reference is its fastest trial alone at default clocks, and "
      "its progress is its rate over that one's. Back-to-back, the baseline of every ratio, runs "
      "the same work one workload after another, each at its reference.");
  say("A group's throughput is the sum of its members' progress. Its energy ratio is its power "
      "over the sum of each member's progress times its reference's power. A plan is a list of "
      "phases that finishes a fixed amount of work, so it counts the time in which a workload runs "
      "on alone. Energy is the GPU board's, without the host. A plan's latency is the mean, over "
      "its workloads, of the time until one finishes over its time alone.");
  say("Every interval is a 95% one: across the runs for a plan that was run, across repeats for a "
      "configuration, and within the window for a single trial. A ratio's follows from those of "
      "its parts, and a predicted plan's from those of its phases. A figure has none where a part "
      "has none. The best of many noisy trials tends to look a little better than it is, which "
      "only running the plan corrects. Where a study measured a configuration again to confirm it, "
      "only those longer trials count.");
  section.blocks.emplace_back(conditions(findings));
  if (html::Table table = versions(findings.trials); !table.rows.empty()) {
    section.blocks.emplace_back(std::move(table));
  }
  return section;
}

}  // namespace cowatt::study_page
