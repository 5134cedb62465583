#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "plan/strategy.hpp"
#include "report/plan_text.hpp"
#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {
namespace {

std::string title_of(const Course& course, const Verdict& verdict) {
  if (course.name == "plan") {
    return verdict.strategy.empty() ? "this plan" : verdict.strategy;
  }
  return course.name == "streams"      ? "best on plain streams"
         : course.name == "even_split" ? "best on even splits"
                                       : course.name;
}

html::Figure side_by_side(html::Figure figure, std::vector<Course> courses,
                          const Findings& findings) {
  const bool by_energy = findings.verdict.goal.objective == Objective::energy;
  std::ranges::sort(courses, {}, [&](const Course& course) {
    return std::pair(by_energy ? course.totals.energy_j : course.totals.time_s, course.name);
  });
  figure.chart = "strategies";
  figure.caption += fmt::format(" The {} comes first.", by_energy ? "most frugal" : "fastest");
  figure.columns = ratio_columns({"strategy", "recommended", "time_s", "energy_j"});
  for (const Course& course : courses) {
    figure.rows.push_back(ratio_row({title_of(course, findings.verdict), course.name == "plan",
                                     course.totals.time_s, course.totals.energy_j},
                                    course.ratios, course.runs == 0, findings.origin_of(course)));
  }
  return figure;
}

std::string descriptions() {
  std::vector<std::string> parts;
  for (const Strategy& strategy : strategies()) {
    parts.push_back(fmt::format("{}: {}", strategy.name, strategy.description));
  }
  return join(parts, "; ") + ".";
}

/// The label of the least trustworthy of `courses`.
std::string label_of(const std::vector<Course>& courses, const Findings& findings) {
  return findings.label(*std::ranges::max_element(courses, {}, [&](const Course& course) {
    return trials_origin(course.plan, findings.references);
  }));
}

}  // namespace

html::Section strategies_section(const Findings& findings) {
  html::Section section{.id = "strategies", .title = "Strategies"};
  const Verdict& verdict = findings.verdict;
  const Alternatives& alternatives = findings.alternatives;
  const auto add = [&](html::Figure figure, const std::vector<Course>& courses) {
    figure.origin = label_of(courses, findings);
    section.blocks.emplace_back(side_by_side(std::move(figure), courses, findings));
  };

  const bool all_ran = std::ranges::any_of(verdict.others, [](const Course& course) {
    return std::ranges::count(strategies(), course.name, &Strategy::name) > 0;
  });
  if (!verdict.others.empty()) {
    std::vector courses = verdict.others;
    courses.insert(courses.begin(), verdict.plan);
    add({.id = "strategies-run",
         .title = "The same work, run under each plan",
         .caption = (all_ran ? descriptions() + " " : "") + "Bars are 95% intervals across runs."},
        courses);
  }

  const auto shares = [](const Course& course) { return shares_gpu(course.plan); };
  if (!all_ran && std::ranges::any_of(alternatives.strategies, shares)) {
    add({.id = "strategies-predicted",
         .title = "Who shares with whom: the strategies",
         .caption = descriptions() + " Bars are 95% intervals."},
        alternatives.strategies);
  }
  if (std::ranges::any_of(alternatives.partitions, shares)) {
    add({.id = "partitions-predicted",
         .title = "How SMs are divided: the rules, each under the optimal strategy",
         .caption = "none: no division, plain streams; even: equal parts; proportional: by what "
                    "each needs for its full speed; knee: by where each scaling curve levels off; "
                    "searched: the best split found. Bars are 95% intervals."},
        alternatives.partitions);
  }
  if (section.blocks.empty()) {
    return section;
  }

  std::string text = "Other ways to choose partners and splits, for the same work and goal.";
  if (findings.model && section.blocks.size() > (verdict.others.empty() ? 0U : 1U)) {
    text +=
        " Predicted plans may use configurations that were never tried, at the model's word, so "
        "they can promise more than the recommended plan.";
  }
  if (!alternatives.too_slow.empty()) {
    text += fmt::format(" These are predicted to miss the throughput asked for: {}.",
                        join(alternatives.too_slow, ", "));
  }
  section.blocks.insert(section.blocks.begin(), html::Paragraph{text});
  return section;
}

}  // namespace cowatt::study_page
