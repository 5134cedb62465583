#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "plan/planner.hpp"
#include "report/plan_basis.hpp"
#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"
#include "sharing/green.hpp"
#include "sharing/processes.hpp"

namespace cowatt::study_page {
namespace {

constexpr std::size_t kMostSideBySide = 30;
constexpr std::size_t kListedPairs = 5;

using Pair = std::vector<std::string>;

struct Choice {
  Outcome outcome;
  Ratios ratios;
  bool predicted = false;
  /// How many configurations of this pair have trials.
  std::size_t tried = 0;
};

/// A pair's best configurations within the goal's limits.
struct Best {
  Choice frugal;
  Choice fast;
};

/// Like workloads side by side show as blocks in the matrix. Sets `by_dram` if DRAM use is known.
std::vector<std::string> ordered_names(const Findings& findings, bool& by_dram) {
  std::map<std::string, double> dram_pct;
  for (const Trial& trial : findings.trials) {
    const std::string& workload = trial.configuration.members.front().workload;
    if (trial.counters.dram_pct &&
        trial.configuration == findings.references.at(workload).configuration) {
      dram_pct[workload] = *trial.counters.dram_pct;
    }
  }
  std::vector<std::string> names = workloads_of(findings.references);
  by_dram = dram_pct.size() == names.size();
  names.resize(std::min(names.size(), kMostWorkloads));
  if (by_dram) {
    std::ranges::sort(names, {},
                      [&](const std::string& name) { return std::tie(dram_pct.at(name), name); });
  }
  return names;
}

/// A pair's configurations that are not `known`. They share only in ways that some group `tried`,
/// if any did, so that the cells can be compared.
std::vector<Configuration> candidates(const Pair& pair, std::span<const Outcome* const> known,
                                      const GpuInfo& gpu, const std::set<Mechanism>& tried) {
  std::vector<Configuration> found;
  if (tried.empty() || tried.contains(Mechanism::green)) {
    found = all_splits(gpu, pair);
  }
  for (const Mechanism mechanism : {Mechanism::streams, Mechanism::timeslice, Mechanism::mps}) {
    if (tried.contains(mechanism) || (found.empty() && tried.empty())) {
      found.push_back({gpu.name, mechanism, {{pair[0], gpu.sms.total}, {pair[1], gpu.sms.total}}});
    }
  }
  std::erase_if(found, [&](const Configuration& candidate) {
    return std::ranges::any_of(known, [&](const Outcome* outcome) {
      return candidate.mechanism == Mechanism::green
                 ? candidate == outcome->configuration
                 : candidate.mechanism == outcome->configuration.mechanism;
    });
  });
  return found;
}

void consider(std::optional<Best>& best, const Outcome& outcome, const Findings& findings) {
  if (!admissible(outcome, findings.references, findings.verdict.goal)) {
    return;
  }
  const Choice choice{outcome, ratios_of(outcome, findings.references),
                      findings.rests_on_prediction(outcome)};
  if (!best) {
    best = {choice, choice};
  }
  if (choice.ratios.energy.mean < best->frugal.ratios.energy.mean) {
    best->frugal = choice;
  }
  if (choice.ratios.throughput.mean > best->fast.ratios.throughput.mean) {
    best->fast = choice;
  }
}

/// Whether the whole interval of `low` lies below that of `high`, where both are known.
bool clearly_below(const Estimate& low, const Estimate& high) {
  return low.ci && high.ci && low.mean + *low.ci < high.mean - *high.ci;
}

/// An active search tries many a pair only once, for a rival plan and in a poor configuration. So a
/// prediction takes the trial's place if it is clearly better. Trials on `only_streams` say nothing
/// of the splits, and yield to any better prediction.
Best prefer_trials(Best tried, const Best& predicted, bool only_streams) {
  const auto below = [&](const Estimate& low, const Estimate& high) {
    return only_streams ? low.mean < high.mean : clearly_below(low, high);
  };
  if (below(predicted.frugal.ratios.energy, tried.frugal.ratios.energy)) {
    tried.frugal = predicted.frugal;
  }
  if (below(tried.fast.ratios.throughput, predicted.fast.ratios.throughput)) {
    tried.fast = predicted.fast;
  }
  return tried;
}

std::optional<Best> best_of(const Pair& pair, std::span<const Outcome* const> known,
                            const std::set<Mechanism>& mechanisms, const Findings& findings) {
  std::optional<Best> tried;
  std::optional<Best> predicted;
  std::size_t count = 0;
  for (const Outcome* outcome : known) {
    const bool was_tried = outcome->origin != Origin::predicted;
    consider(was_tried ? tried : predicted, *outcome, findings);
    count += was_tried ? 1 : 0;
  }
  const auto in_model = [&](const std::string& name) {
    return findings.references.at(name).origin != Origin::predicted;
  };
  // A table's own predictions stand in for the model's.
  if (findings.model && count == known.size() && pair[0] != pair[1] &&
      std::ranges::all_of(pair, in_model)) {
    for (const Configuration& each :
         candidates(pair, known, findings.model->card().gpu, mechanisms)) {
      consider(predicted, findings.model->predict(each).outcome, findings);
    }
  }
  std::optional<Best> best = tried ? tried : predicted;
  if (tried && predicted) {
    const bool only_streams = std::ranges::all_of(known, [](const Outcome* outcome) {
      return outcome->origin == Origin::predicted ||
             outcome->configuration.mechanism == Mechanism::streams;
    });
    best = prefer_trials(*tried, *predicted, only_streams);
  }
  if (best) {
    best->frugal.tried = best->fast.tried = count;
  }
  return best;
}

std::vector<Best> best_of_pairs(const Findings& findings, const std::set<std::string>& names) {
  std::map<Pair, std::vector<const Outcome*>> known;
  std::set<Mechanism> mechanisms;
  for (const Outcome& outcome : findings.outcomes) {
    const Pair group = outcome.configuration.workloads();
    if (group.size() > 1) {
      mechanisms.insert(outcome.configuration.mechanism);
    }
    if (group.size() == 2) {
      known[group].push_back(&outcome);
    }
  }
  const std::set<std::string> commands = commands_in(findings.trials);
  std::set<Mechanism> for_commands = mechanisms;
  std::erase_if(for_commands, [](Mechanism mechanism) { return !needs_processes(mechanism); });
  for_commands.insert(Mechanism::timeslice);
  std::vector<Best> all;
  for (auto a = names.begin(); a != names.end(); ++a) {
    for (auto b = a; b != names.end(); ++b) {
      const Pair pair{*a, *b};
      const bool has_command = commands.contains(*a) || commands.contains(*b);
      if (auto best =
              best_of(pair, known[pair], has_command ? for_commands : mechanisms, findings)) {
        all.push_back(std::move(*best));
      }
    }
  }
  return all;
}

bool is_predicted(const Choice& choice) { return choice.predicted; }

std::string label_of(const std::vector<Choice>& choices, const Findings& findings) {
  return findings.label(!std::ranges::all_of(choices, is_predicted),
                        std::ranges::any_of(choices, is_predicted));
}

html::Figure matrix(html::Figure figure, const std::vector<Choice>& choices,
                    const std::vector<std::string>& names, const Findings& findings) {
  figure.chart = "matrix";
  figure.origin = label_of(choices, findings);
  figure.half_width = names.size() <= kMostSideBySide;
  figure.options["wide"] = !figure.half_width;
  figure.categories = names;
  figure.columns =
      ratio_columns({"workload", "partner", "mechanism", "sms", "partner_sms", "tried"});
  for (const Choice& choice : choices) {
    const Configuration& pair = choice.outcome.configuration;
    figure.rows.push_back(
        ratio_row({pair.members[0].workload, pair.members[1].workload, to_string(pair.mechanism),
                   own_sms(pair, 0), own_sms(pair, 1), static_cast<double>(choice.tried)},
                  choice.ratios, is_predicted(choice), findings.origin_of(choice.outcome)));
  }
  if (std::ranges::any_of(choices, is_predicted)) {
    figure.caption +=
        " A marked corner is a prediction: the pair was not tried, or only on streams or in "
        "clearly worse configurations.";
  }
  return figure;
}

html::Table best_pairs_table(std::vector<Choice> choices, const Findings& findings) {
  std::ranges::sort(choices, {}, [](const Choice& choice) {
    return std::pair(is_predicted(choice), choice.ratios.energy.mean);
  });
  choices.resize(std::min(choices.size(), kListedPairs));
  html::Table table{
      .title = is_predicted(choices.back()) ? "The pairs with the least energy"
                                            : "The tried pairs with the least energy",
      .origin = label_of(choices, findings),
      .columns = {{"Run together"}, {"Mechanism"}, {"Energy", kRight}, {"Throughput", kRight}}};
  const bool mixed = is_predicted(choices.front()) != is_predicted(choices.back());
  for (const Choice& choice : choices) {
    const Configuration& pair = choice.outcome.configuration;
    table.rows.push_back(
        {members_in_words(pair) + (mixed && is_predicted(choice) ? " (predicted)" : ""),
         std::string(in_words(pair.mechanism)), factor(choice.ratios.energy),
         factor(choice.ratios.throughput)});
  }
  return table;
}

}  // namespace

html::Section pairs_section(const Findings& findings) {
  html::Section section{.id = "pairs", .title = "Pairs"};
  bool by_dram = false;
  const std::vector<std::string> names = ordered_names(findings, by_dram);
  std::vector<Choice> frugal;
  std::vector<Choice> fast;
  for (const Best& best : best_of_pairs(findings, {names.begin(), names.end()})) {
    frugal.push_back(best.frugal);
    fast.push_back(best.fast);
  }
  if (frugal.empty()) {
    if (names.size() > 1) {
      section.blocks.emplace_back(
          html::Paragraph{"No pair was tried, or none is within the goal's limits."});
    }
    return section;
  }

  std::string text =
      "Each pair while both run, in its best known configuration within the goal's limits, against "
      "the "
      "same work back-to-back. Blue is better and orange is worse.";
  if (by_dram && names.size() > 2) {
    text += " Workloads are ordered from the least use of DRAM bandwidth to the most.";
  }
  if (names.size() < findings.references.size()) {
    text += fmt::format(" Only the first {} by name are shown; name workloads to choose others.",
                        names.size());
  }
  section.blocks = {
      html::Paragraph{text},
      matrix({.id = "pair-energy",
              .title = "Energy",
              .caption = "A tried pair is left uncoloured if its 95% interval includes 1.",
              .options = {{"field", "energy_ratio"},
                          {"lower_is_better", true},
                          {"legend", "Energy against back-to-back"}}},
             frugal, names, findings),
      matrix({.id = "pair-throughput",
              .title = "Throughput",
              .caption = "A pair's fastest configuration may not be its most frugal.",
              .options = {{"field", "throughput"},
                          {"lower_is_better", false},
                          {"legend", "Throughput against back-to-back"}}},
             fast, names, findings),
      best_pairs_table(frugal, findings)};
  return section;
}

}  // namespace cowatt::study_page
