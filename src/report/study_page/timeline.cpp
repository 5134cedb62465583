#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {
namespace {

bool is_predicted(const Phase& phase) { return phase.outcome.origin == Origin::predicted; }

void add_rows(html::Figure& figure, const Course& course, const Findings& findings) {
  double start_s = 0;
  double number = 0;
  for (const Phase& phase : course.plan.phases) {
    const Outcome& outcome = phase.outcome;
    const Configuration& configuration = outcome.configuration;
    const std::vector<double> progress = progress_of(outcome, findings.references);
    ++number;
    for (std::size_t i = 0; i < progress.size(); ++i) {
      const auto latency = [&](double Latency::* percentile) {
        return outcome.latencies.empty() ? html::Cell()
                                         : html::Cell(outcome.latencies[i].*percentile);
      };
      figure.rows.push_back(
          {course.name, "phase", number, start_s, start_s + phase.seconds,
           configuration.members[i].workload, to_string(configuration.mechanism),
           own_sms(configuration, i), progress[i], latency(&Latency::p50_s),
           latency(&Latency::p99_s), outcome.power_w.mean, outcome.power_w.ci, is_predicted(phase),
           to_string(std::max(findings.origin_of(outcome), findings.origin_of(course)))});
    }
    start_s += phase.seconds;
  }
  const std::size_t stride = 1 + course.power.size() / kMostPoints;
  for (std::size_t i = 0; i < course.power.size(); i += stride) {
    const html::Cell none;
    figure.rows.push_back({course.name, "sensor", none, course.power[i].at_s, none, none, none,
                           none, none, none, none, course.power[i].power_w, none, false,
                           to_string(findings.origin)});
  }
}

std::string caption_of(const Course& course) {
  std::string caption =
      "A number is the SMs that a workload has to itself. Dashed lines are each phase's steady "
      "power in its trials, in a band of its 95% interval where that is known.";
  if (std::ranges::any_of(course.plan.phases, is_predicted)) {
    caption += " Pale bars are configurations with no trial, whose power is the model's.";
  }
  if (course.runs == 0) {
    return caption + " The durations are predicted.";
  }
  if (!course.power.empty()) {
    caption += " Solid lines are the power sensor, which may lag a change.";
  }
  return course.runs == 1 || course.power.empty()
             ? caption
             : fmt::format("{} Of the {} runs, this is the one with the median energy.", caption,
                           course.runs);
}

html::Figure timeline(const Findings& findings) {
  const Verdict& verdict = findings.verdict;
  html::Figure figure{
      .id = "timeline",
      .chart = "timeline",
      .title = "Who runs when, and the power",
      .origin =
          findings.executed()
              ? findings.label(true, std::ranges::any_of(verdict.plan.plan.phases, is_predicted))
              : findings.label(verdict.plan),
      .caption = caption_of(verdict.plan),
      .columns = {"plan", "kind", "phase", "start_s", "end_s", "workload", "mechanism", "sms",
                  "progress", "p50_s", "p99_s", "power_w", "power_ci_w", "predicted", "origin"}};
  for (const Phase& phase : verdict.plan.plan.phases) {
    for (const Member& member : phase.outcome.configuration.members) {
      if (std::ranges::count(figure.categories, member.workload) == 0) {
        figure.categories.push_back(member.workload);
      }
    }
  }
  add_rows(figure, verdict.plan, findings);
  add_rows(figure, verdict.baseline, findings);
  return figure;
}

html::Table phases(const Findings& findings, const std::string& origin) {
  const Plan& plan = findings.verdict.plan.plan;
  html::Table table{.title = "The plan's " + count_of(plan.phases.size(), "phase"),
                    .origin = origin,
                    .columns = {{"Phase", kRight},
                                {"Seconds", kRight},
                                {"Run together"},
                                {"Mechanism"},
                                {"Progress", kRight},
                                {"Trial power, W", kRight}}};
  for (const Phase& phase : plan.phases) {
    std::vector<std::string> progress;
    for (const double part : progress_of(phase.outcome, findings.references)) {
      progress.push_back(fmt::format("{:.0f}%", 100 * part));
    }
    const Configuration& configuration = phase.outcome.configuration;
    table.rows.push_back(
        {std::to_string(table.rows.size() + 1), fmt::format("{:.3f}", phase.seconds),
         members_in_words(configuration), std::string(in_words(configuration.mechanism)),
         join(progress, " + "),
         with_interval(phase.outcome.power_w, 1) + (is_predicted(phase) ? " (predicted)" : "")});
  }
  return table;
}

html::Table latencies(const Findings& findings) {
  html::Table table{
      .title = "The time of one iteration, in each phase's trials",
      .origin = findings.label(true, false),
      .columns = {{"Workload"}, {"Phase", kRight}, {"p50, ms", kRight}, {"p99, ms", kRight}}};
  const std::vector<Phase>& all = findings.verdict.plan.plan.phases;
  for (const auto& [workload, reference] : findings.references) {
    for (std::size_t k = 0; k < all.size(); ++k) {
      const Outcome& outcome = all[k].outcome;
      const auto member = outcome.configuration.find(workload);
      if (member && !outcome.latencies.empty() && !is_predicted(all[k])) {
        const Latency& latency = outcome.latencies[*member];
        table.rows.push_back({workload, std::to_string(k + 1), amount(1e3 * latency.p50_s),
                              amount(1e3 * latency.p99_s)});
      }
    }
  }
  return table;
}

}  // namespace

html::Section timeline_section(const Findings& findings) {
  const html::Figure figure = timeline(findings);
  html::Section section{
      .id = "plan", .title = "The plan", .blocks = {figure, phases(findings, figure.origin)}};
  if (html::Table table = latencies(findings); !table.rows.empty()) {
    section.blocks.emplace_back(std::move(table));
  }
  return section;
}

}  // namespace cowatt::study_page
