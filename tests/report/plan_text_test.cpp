#include "report/plan_text.hpp"

#include <gmock/gmock.h>

#include "core/text.hpp"
#include "plan/example_outcomes.hpp"
#include "report/table.hpp"

namespace cowatt {
namespace {

using test::outcome_of;
using testing::HasSubstr;

constexpr Totals kBaseline{.time_s = 2, .energy_j = 1000};

TEST(Headline, SaysWhatSharingSavesOrCosts) {
  EXPECT_EQ(headline({1.25, 850}, kBaseline),
            "Sharing the GPU uses 15.0% less energy at 1.60× the throughput of running "
            "back-to-back.");
  EXPECT_THAT(headline({1.25, 1100}, kBaseline), HasSubstr("10.0% more energy at 1.60×"));
  EXPECT_THAT(headline({2.5, 900}, kBaseline), HasSubstr("10.0% less energy at 0.80×"));
  EXPECT_THAT(headline({1.25, 1001}, kBaseline), HasSubstr("the same energy at 1.60×"));
}

TEST(Headline, SaysWhenSharingDoesNotPay) {
  EXPECT_THAT(headline({1.999, 999}, kBaseline), HasSubstr("does not pay"));
  EXPECT_THAT(headline({2.2, 1050}, kBaseline), HasSubstr("does not pay: it uses 5.0% more"));
  EXPECT_THAT(headline({2, 900}, kBaseline, false), HasSubstr("solo settings use 10.0% less"));
}

TEST(PhasesTable, HasALineForEachMember) {
  const auto outcomes = test::triad_and_nbody();
  const Plan plan{.phases = {{outcomes[2], 1.25}, {outcomes[0], 0.25}}};
  EXPECT_EQ(phases_table(plan, find_references(outcomes)),
            "Phase  Seconds  Run together  SMs  Progress  Mechanism  Power    STP  Energy\n"
            "    1    1.250  nbody          84       60%  green      560 W  1.40×   0.82×\n"
            "                triad          48       80%\n"
            "    2    0.250  nbody         132      100%  solo       600 W  1.00×   1.00×\n");
}

TEST(PhasesTable, ShowsEverySettingAndMarksPredictions) {
  auto outcomes = test::triad_and_nbody();
  Outcome& group = outcomes[2];
  group.configuration.mechanism = Mechanism::streams;
  group.configuration.members[1].priority = 1;
  group.configuration.connections = 4;
  group.configuration.locked_core_mhz = 1200;
  group.origin = Origin::predicted;
  const std::string text = phases_table({.phases = {{group, 1}}}, find_references(outcomes));
  for (const char* part :
       {"triad (priority 1)  shared", "connections 4", "core 1200 MHz", "(predicted)"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
}

TEST(PhasesTable, FitsTriplesWithLongNamesIn100Columns) {
  const std::vector<test::Part> parts{
      {"black-scholes", 1, 44}, {"gemm:m=4096,n=4096,k=512", 1, 44}, {"llm-prefill", 1, 44}};
  std::vector outcomes{outcome_of(parts, 700)};
  for (const test::Part& part : parts) {
    outcomes.push_back(outcome_of({part}, 500));
  }
  const std::string text = phases_table({.phases = {{outcomes[0], 1}}}, find_references(outcomes));
  for (const std::string& line : split(text, '\n')) {
    EXPECT_LE(display_width(line), 100) << line;
  }
}

TEST(TotalsTable, ComparesWithBackToBack) {
  EXPECT_EQ(totals_table(std::vector<NamedTotals>{{"Plan", {1.25, 800}}}, kBaseline),
            "              Seconds  Joules  Throughput  Energy    EDP   ED²P\n"
            "Plan            1.250   800.0       1.60×   0.80×  0.50×  0.31×\n"
            "Back-to-back    2.000    1000       1.00×   1.00×  1.00×  1.00×\n");
}

TEST(SavingSplitLine, AppearsOnlyWithIdlePower) {
  EXPECT_EQ(saving_split_line(compare({1, 950}, kBaseline)), "");
  EXPECT_THAT(saving_split_line(compare({1, 950}, kBaseline, 120)),
              HasSubstr("saves 12.0% and everything else costs 7.0%"));
}

}  // namespace
}  // namespace cowatt
