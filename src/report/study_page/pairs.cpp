#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "plan/planner.hpp"
#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"
#include "sharing/green.hpp"

namespace cowatt::study_page {
namespace {

constexpr std::size_t kMostSideBySide = 30;
constexpr std::size_t kListedPairs = 5;

using Pair = std::vector<std::string>;

struct Choice {
  Outcome outcome;
  Ratios ratios;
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

/// Every split where the card's layout is known. Otherwise the ways of sharing that other pairs
/// tried, so that the cells can be compared.
std::vector<Configuration> candidates(const Pair& pair, const GpuInfo& gpu,
                                      const std::set<Mechanism>& tried) {
  std::vector<Configuration> found = all_splits(gpu, pair);
  for (const Mechanism mechanism : {Mechanism::streams, Mechanism::timeslice, Mechanism::mps}) {
    if (tried.contains(mechanism) || (found.empty() && tried.empty())) {
      found.push_back({gpu.name, mechanism, {{pair[0], gpu.sms.total}, {pair[1], gpu.sms.total}}});
    }
  }
  return found;
}

std::map<Pair, Best> best_of_pairs(const Findings& findings, const std::set<std::string>& names) {
  std::map<Pair, Best> best;
  const auto consider = [&](const Outcome& outcome) {
    if (!admissible(outcome, findings.references, findings.verdict.goal)) {
      return;
    }
    const Choice choice{outcome, ratios_of(outcome, findings.references)};
    Best& own = best.try_emplace(outcome.configuration.workloads(), choice, choice).first->second;
    if (choice.ratios.energy.mean < own.frugal.ratios.energy.mean) {
      own.frugal = choice;
    }
    if (choice.ratios.throughput.mean > own.fast.ratios.throughput.mean) {
      own.fast = choice;
    }
  };

  std::set<Pair> covered;
  std::set<Mechanism> mechanisms;
  // A table's predicted rows count only for pairs that were not tried.
  for (const bool predicted : {false, true}) {
    const std::set<Pair> before = covered;
    for (const Outcome& outcome : findings.outcomes) {
      const Pair pair = outcome.configuration.workloads();
      if (pair.size() == 2 && names.contains(pair[0]) && names.contains(pair[1]) &&
          (outcome.origin == Origin::predicted) == predicted && !before.contains(pair)) {
        covered.insert(pair);
        mechanisms.insert(outcome.configuration.mechanism);
        consider(outcome);
      }
    }
  }
  for (auto a = names.begin(); findings.model && a != names.end(); ++a) {
    for (auto b = std::next(a); b != names.end(); ++b) {
      if (const Pair pair{*a, *b}; !covered.contains(pair)) {
        for (const Configuration& each : candidates(pair, findings.model->card().gpu, mechanisms)) {
          consider(findings.model->predict(each).outcome);
        }
      }
    }
  }
  return best;
}

bool is_predicted(const Choice& choice) { return choice.outcome.origin == Origin::predicted; }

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
  figure.columns = ratio_columns({"workload", "partner", "mechanism", "sms", "partner_sms"});
  for (const Choice& choice : choices) {
    const Configuration& pair = choice.outcome.configuration;
    figure.rows.push_back(ratio_row({pair.members[0].workload, pair.members[1].workload,
                                     to_string(pair.mechanism), own_sms(pair, 0), own_sms(pair, 1)},
                                    choice.ratios, is_predicted(choice),
                                    findings.origin_of(choice.outcome)));
  }
  if (std::ranges::any_of(choices, is_predicted)) {
    figure.caption += " A cell with a marked corner was not tried, and is the model's prediction.";
  }
  return figure;
}

html::Table best_pairs_table(std::vector<Choice> choices, const Findings& findings) {
  std::ranges::sort(choices, {}, [](const Choice& choice) {
    return std::pair(is_predicted(choice), choice.ratios.energy.mean);
  });
  choices.resize(std::min(choices.size(), kListedPairs));
  html::Table table{
      .title = "The pairs with the least energy",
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
  for (const auto& [pair, best] : best_of_pairs(findings, {names.begin(), names.end()})) {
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
      "Each pair while both run, in its best configuration within the goal's limits, against the "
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
