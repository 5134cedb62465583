#include <algorithm>
#include <map>
#include <set>

#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {
namespace {

/// Beyond this, a second wall of small charts hides more than it shows. The CSV has the power.
constexpr std::size_t kMostPowerCurves = 24;

int total_sms(const Findings& findings) {
  int total = findings.model ? findings.model->card().gpu.sms.total : 0;
  for (const Trial& trial : findings.trials) {
    total = std::max({total, trial.environment.gpu_sms, trial.configuration.members.front().sms});
  }
  return total;
}

/// Of the workloads that ran alone on more than one count of SMs.
html::Figure curves(const Findings& findings) {
  const int total = total_sms(findings);
  std::map<std::string, std::vector<const Outcome*>> solos;
  for (const Outcome& outcome : findings.outcomes) {
    const Configuration& configuration = outcome.configuration;
    const Member& member = configuration.members.front();
    if (configuration.members.size() == 1 && at_default_clocks(configuration) &&
        !member.mps_share_pct && member.l2_policy.empty()) {
      solos[member.workload].push_back(&outcome);
    }
  }
  const auto sms_of = [&](const Outcome* outcome) {
    const int sms = outcome->configuration.members.front().sms;
    return sms > 0 ? sms : total;
  };

  html::Figure figure{.chart = "scaling",
                      .columns = {"workload", "sms", "partition", "progress", "progress_ci",
                                  "rate_per_s", "rate_ci_per_s", "power_w", "power_ci_w",
                                  "joules_per_unit", "predicted", "origin"}};
  std::set<bool> predicted;
  for (auto& [workload, own] : solos) {
    std::ranges::sort(own, {}, sms_of);
    if (sms_of(own.front()) == sms_of(own.back())) {
      continue;
    }
    figure.categories.push_back(workload);
    const Estimate unit{findings.references.at(workload).rates_per_s.front().mean, 0};
    for (const Outcome* outcome : own) {
      const Estimate& rate = outcome->rates_per_s.front();
      const Estimate progress = ratio(rate, unit);
      const char* partition = sms_of(outcome) == total                           ? "whole"
                              : outcome->configuration.members.front().remainder ? "remainder"
                                                                                 : "groups";
      predicted.insert(outcome->origin == Origin::predicted);
      figure.rows.push_back({workload, static_cast<double>(sms_of(outcome)), partition,
                             progress.mean, progress.ci, rate.mean, rate.ci, outcome->power_w.mean,
                             outcome->power_w.ci, outcome->power_w.mean / rate.mean,
                             outcome->origin == Origin::predicted,
                             to_string(findings.origin_of(*outcome))});
    }
  }
  figure.origin = findings.label(predicted.contains(false), predicted.contains(true));
  return figure;
}

html::Table references_table(const Findings& findings) {
  html::Table table{.title = "Each workload at its fastest alone: the references",
                    .columns = {{"Workload"},
                                {"SMs", kRight},
                                {"Units per second", kRight},
                                {"Power, W", kRight},
                                {"Joules per unit", kRight}}};
  std::set<bool> predicted;
  for (const auto& [workload, reference] : findings.references) {
    const int sms = reference.configuration.members.front().sms;
    const Estimate& rate = reference.rates_per_s.front();
    const bool guessed = reference.origin == Origin::predicted;
    predicted.insert(guessed);
    table.rows.push_back(
        {workload + (guessed ? " (predicted)" : ""), sms > 0 ? std::to_string(sms) : "all",
         rate.mean < 1 ? amount(rate.mean) : with_interval(rate, rate.mean < 100 ? 3 : 1),
         with_interval(reference.power_w, 1), amount(reference.power_w.mean / rate.mean)});
  }
  table.origin = findings.label(predicted.contains(false), predicted.contains(true));
  return table;
}

}  // namespace

html::Section scaling_section(const Findings& findings) {
  html::Section section{.id = "scaling", .title = "Scaling"};
  html::Figure figure = curves(findings);
  if (figure.rows.empty()) {
    section.blocks = {html::Paragraph{"No workload ran alone on more than one count of SMs, so "
                                      "there are no curves. 'cowatt study' measures them."},
                      references_table(findings)};
    return section;
  }
  section.blocks.emplace_back(html::Paragraph{
      "Each workload alone, on a part of the GPU. One that levels off early has SMs to spare for a "
      "partner. The driver cuts the GPU into equal groups of SMs and a remainder, which some "
      "kernels cannot use as well, so the two kinds of partition are drawn apart."});
  figure.half_width = figure.categories.size() <= 2;
  figure.id = "scaling-progress";
  figure.title = "Speed against its best";
  figure.caption = about_intervals(figure, "progress_ci",
                                   "Bars are 95% intervals, and a point may hide its own.");
  figure.options = {
      {"field", "progress"}, {"ci", "progress_ci"}, {"format", ".0%"}, {"axis", "Progress"}};
  section.blocks.emplace_back(figure);
  if (figure.categories.size() <= kMostPowerCurves) {
    figure.id = "scaling-power";
    figure.title = "GPU power, W";
    figure.caption = about_intervals(figure, "power_ci_w");
    figure.options = {
        {"field", "power_w"}, {"ci", "power_ci_w"}, {"format", ".0f"}, {"axis", "GPU power, W"}};
    section.blocks.emplace_back(figure);
  }
  section.blocks.emplace_back(references_table(findings));
  return section;
}

}  // namespace cowatt::study_page
