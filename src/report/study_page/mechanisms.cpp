#include "report/mechanisms.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {

html::Section mechanisms_section(const Findings& findings) {
  constexpr std::size_t kMostPairs = 10;
  html::Section section{.id = "mechanisms", .title = "Mechanisms"};
  std::vector<MechanismResults> pairs =
      compare_mechanisms(findings.outcomes, findings.references, findings.verdict.goal);
  if (pairs.empty()) {
    return section;
  }
  std::string text =
      "The same pair under each mechanism that it was tried with, in the configuration that serves "
      "the goal best, while both run. Streams and green contexts share one process. Under time "
      "slices, MPS and MIG each workload has its own.";
  if (pairs.size() > kMostPairs) {
    text += fmt::format(" These are the best {} of {} pairs; name workloads to choose others.",
                        kMostPairs, pairs.size());
    pairs.resize(kMostPairs);
  }

  html::Figure figure{.id = "pair-mechanisms",
                      .chart = "mechanisms",
                      .title = "One pair, every mechanism",
                      .columns = ratio_columns({"workload", "partner", "mechanism", "label",
                                                "configuration", "within_limits"})};
  bool predicted = false;
  for (const MechanismResults& results : pairs) {
    for (const MechanismResult& result : results) {
      const Configuration& pair = result.outcome.configuration;
      const bool guessed = findings.rests_on_prediction(result.outcome);
      predicted = predicted || guessed;
      figure.rows.push_back(
          ratio_row({pair.members[0].workload, pair.members[1].workload, to_string(pair.mechanism),
                     result.name(), members_in_words(pair), result.within_limits},
                    result.ratios, guessed, findings.origin_of(result.outcome)));
    }
  }
  figure.origin = findings.label(true, predicted);
  figure.caption = "The best for the goal comes first. " +
                   about_intervals(figure, "energy_ratio_ci", "Lines are 95% intervals.");
  section.blocks = {html::Paragraph{text}, std::move(figure)};
  return section;
}

}  // namespace cowatt::study_page
