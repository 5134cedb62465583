#include "study/process_survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "exec/crew.hpp"

namespace cowatt {

void fit_to_crew(Survey& survey, const Rig& rig) {
  const Crew& crew = *rig.crew();
  const auto taken = [&](const Configuration& one) { return crew.takes(one); };
  std::erase_if(survey.profile, taken);
  std::erase_if(survey.groups, taken);
  const auto add = [&](std::vector<Configuration>& to, std::span<const std::string> group) {
    const std::vector<Configuration> ways = crew.ways(group);
    to.insert(to.end(), ways.begin(), ways.end());
  };
  const std::vector<std::string>& names = rig.names();
  for (std::size_t i = 0; i < names.size(); ++i) {
    add(survey.profile, std::array{names[i]});
    for (std::size_t j = 0; j < i; ++j) {
      add(survey.groups, std::array{names[j], names[i]});
    }
  }
}

void fit_work_to_commands(Goal& goal, const Lab& lab) {
  constexpr double kLeastWorkS = 3;
  constexpr double kLeastUnits = 4;
  const bool given = goal.work_s.all || !goal.work_s.named.empty();
  for (const auto& [name, reference] : find_references(lab.logbook.surveyed())) {
    if (!lab.rig.workload(name).command) {
      continue;
    }
    const double unit_s = 1 / reference.rates_per_s.front().mean;
    if (!given) {
      goal.work_s.all =
          std::max(goal.work_s.all.value_or(kLeastWorkS), std::ceil(kLeastUnits * unit_s));
    } else if (const double work_s = goal.work_s.of(name).value_or(1);
               work_s < unit_s && lab.options.runs > 0) {
      throw Error(Fault::input,
                  fmt::format("--work: {:g} s is less than one unit of '{}', which takes {:.3g} s",
                              work_s, name, unit_s),
                  "give it more, or leave --work out; the trials so far are stored");
    }
  }
}

}  // namespace cowatt
