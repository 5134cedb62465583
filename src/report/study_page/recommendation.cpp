#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.hpp"
#include "report/plan_text.hpp"
#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {
namespace {

/// Smaller differences are within the noise of a trial.
constexpr double kNoticeable = 0.005;

bool is_group(const Outcome& outcome) { return outcome.configuration.members.size() > 1; }

/// "13.0% less energy at 1.45× the throughput"; empty if there is no difference.
std::string effect_of(const Ratios& ratios) {
  const double saved = 1 - ratios.energy.mean;
  const bool same_energy = std::abs(saved) < kNoticeable;
  const bool same_speed = std::abs(ratios.throughput.mean - 1) < kNoticeable;
  if (same_energy && same_speed) {
    return {};
  }
  return fmt::format("{} at {} throughput",
                     same_energy ? "the same energy"
                                 : fmt::format("{:.1f}% {} energy", 100 * std::abs(saved),
                                               saved > 0 ? "less" : "more"),
                     same_speed ? "the same" : fmt::format("{:.2f}× the", ratios.throughput.mean));
}

/// For a plan that shares the GPU.
std::string action_of(const Plan& plan, std::size_t workloads) {
  std::vector<const Configuration*> groups;
  std::set<Mechanism> mechanisms;
  std::size_t largest = 0;
  for (const Phase& phase : plan.phases) {
    if (is_group(phase.outcome)) {
      groups.push_back(&phase.outcome.configuration);
      mechanisms.insert(groups.back()->mechanism);
      largest = std::max(largest, groups.back()->members.size());
    }
  }
  std::vector<std::string> means(mechanisms.size());
  std::ranges::transform(mechanisms, means.begin(), in_words);
  std::ranges::sort(means);
  if (groups.size() == 1) {
    return fmt::format("Run {}, with {}{}", members_in_words(*groups.front(), " beside "),
                       means.front(), plan.phases.size() > 1 ? ", and what is left alone" : "");
  }
  return fmt::format("Run these {} workloads {}, with {}", workloads,
                     workloads == largest ? "together"
                     : largest == 2       ? "in pairs"
                                          : fmt::format("in groups of up to {}", largest),
                     join(means, " and "));
}

std::string headline_alone(const Findings& findings, const Ratios& ratios) {
  const std::string effect = effect_of(ratios);
  const Plan& plan = findings.verdict.plan.plan;
  if (findings.references.size() == 1) {
    const std::string how = members_in_words(plan.phases.front().outcome.configuration);
    return effect.empty() ? fmt::format("Run {}: no other setting that was tried does better.", how)
                          : fmt::format("Run {}{}: {} of its fastest setting.", how,
                                        plan.phases.size() > 1 ? " at first" : "", effect);
  }
  const bool tried = std::ranges::any_of(findings.outcomes, is_group);
  if (!effect.empty()) {
    return fmt::format(
        "{} one workload at a time, set as in the plan: {} of their fastest settings.",
        tried ? "Run" : "No trial shares the GPU, so for now run", effect);
  }
  return tried ? "Run one workload at a time: no sharing that was tried does better."
               : "Run one workload at a time for now: no trial shares the GPU.";
}

std::string headline_of(const Findings& findings) {
  const Course& course = findings.verdict.plan;
  if (!shares_gpu(course.plan)) {
    const auto at_reference = [&](const Phase& phase) {
      const Member& member = phase.outcome.configuration.members.front();
      const Outcome& reference = findings.references.at(member.workload);
      return member == reference.configuration.members.front() &&
             at_default_clocks(phase.outcome.configuration);
    };
    // Two runs of one and the same plan differ a little, which is no saving.
    return headline_alone(
        findings, std::ranges::all_of(course.plan.phases, at_reference) ? Ratios{} : course.ratios);
  }
  const std::string action = action_of(course.plan, findings.references.size());
  const std::string effect = effect_of(course.ratios);
  if (const Verdict& verdict = findings.verdict; verdict.goal.objective == Objective::latency) {
    return fmt::format("{}: {:.2f}× the latency of running back-to-back{}{}.", action,
                       latency_of(course.plan, findings.references) /
                           latency_of(verdict.baseline.plan, findings.references),
                       effect.empty() ? "" : ", and ", effect);
  }
  if (effect.empty()) {
    return "Run one workload at a time: sharing the GPU does no better.";
  }
  if (course.ratios.energy.mean > 1 - kNoticeable &&
      course.ratios.throughput.mean < 1 + kNoticeable) {
    return fmt::format("Run one workload at a time: sharing takes {} of back-to-back.", effect);
  }
  return fmt::format("{}: {} of running back-to-back.", action, effect);
}

/// Whether `course` beats the verdict's plan by more than the model tends to err.
bool is_far_better(const Course& course, const Verdict& verdict) {
  constexpr double kMargin = 1.05;
  const Totals& plan = verdict.plan.totals;
  return !effect_of(course.ratios).empty() &&
         (verdict.goal.objective == Objective::energy
              ? plan.energy_j > kMargin * course.totals.energy_j
              : plan.time_s > kMargin * course.totals.time_s);
}

std::string lead_of(const Findings& findings) {
  const Verdict& verdict = findings.verdict;
  const std::size_t runs = verdict.plan.runs;
  std::string lead = runs == 0 ? "The plan has not been run; 'cowatt study' runs and measures one."
                               : fmt::format("The same work was run both ways, {} each.",
                                             runs == 1 ? "once" : fmt::format("{} times", runs));
  lead += fmt::format(" Goal: {}.", describe(verdict.goal));
  if (!verdict.strategy.empty() && verdict.strategy != "optimal") {
    lead += fmt::format(" Strategy: {}.", verdict.strategy);
  }
  if (!verdict.goal_met) {
    lead += " No plan reaches that throughput, so this is the fastest one.";
  }
  const Estimate& energy = verdict.plan.ratios.energy;
  if (shares_gpu(verdict.plan.plan) && energy.ci && std::abs(energy.mean - 1) <= *energy.ci) {
    lead += " The difference in energy is within its interval.";
  }
  const Course* best = findings.alternatives.optimal();
  if (best != nullptr && runs == 0 && is_far_better(*best, verdict)) {
    lead += fmt::format(" With groups that were not tried, the model predicts {}.",
                        effect_of(best->ratios));
  }
  return lead;
}

std::vector<html::Highlight> highlights_of(const Verdict& verdict) {
  const Totals& plan = verdict.plan.totals;
  const Totals& baseline = verdict.baseline.totals;
  const Comparison comparison = compare(plan, baseline, verdict.idle_power_w);
  const auto highlight = [](const char* label, const Estimate& figure, std::string detail) {
    return html::Highlight{label, factor({figure.mean}),
                           figure.ci > 0.0 ? fmt::format("±{:.3f}", *figure.ci) : "",
                           std::move(detail)};
  };
  std::vector highlights{
      highlight(
          "Energy", verdict.plan.ratios.energy,
          fmt::format("{} J, against {} J", amount(plan.energy_j), amount(baseline.energy_j))),
      highlight("Throughput", verdict.plan.ratios.throughput,
                fmt::format("{} s, against {} s", amount(plan.time_s), amount(baseline.time_s))),
      highlight("Energy × time (EDP)", {comparison.edp_ratio},
                fmt::format("ED²P {}", factor({comparison.ed2p_ratio})))};
  if (const auto& saving = comparison.saving; saving && shares_gpu(verdict.plan.plan)) {
    highlights.push_back({"Saved by paying idle power once",
                          fmt::format("{:.1f}%", 100 * saving->idle), "",
                          fmt::format("all else {} {:.1f}%", saving->rest < 0 ? "costs" : "saves",
                                      100 * std::abs(saving->rest))});
  }
  return highlights;
}

}  // namespace

html::Page make_page(const Findings& findings) {
  html::Page page{.subject = fmt::format("{} · {} · {}", findings.gpu(),
                                         count_of(findings.references.size(), "workload"),
                                         count_of(findings.trials.size(), "trial")),
                  .headline = headline_of(findings),
                  .origin = findings.label(findings.verdict.plan),
                  .lead = lead_of(findings),
                  .highlights = highlights_of(findings.verdict)};
  for (const auto section : {pairs_section, scaling_section, front_section, strategies_section,
                             timeline_section, accuracy_section, method_section}) {
    page.sections.push_back(section(findings));
  }
  return page;
}

}  // namespace cowatt::study_page
