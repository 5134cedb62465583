#include "model/references.hpp"

#include <gmock/gmock.h>

#include "plan/example_outcomes.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using test::outcome_of;
using testing::HasSubstr;

int reference_sms(const std::vector<Outcome>& outcomes) {
  return find_references(outcomes).at("a").configuration.members.front().sms;
}

std::string refusal(const std::vector<Outcome>& outcomes) {
  return test::error_of(Fault::input, [&] { return find_references(outcomes); });
}

TEST(References, AreTheFastestSoloWhateverItsSms) {
  EXPECT_EQ(reference_sms({outcome_of({{"a", 9, 132}}, 300), outcome_of({{"a", 10, 64}}, 400),
                           outcome_of({{"a", 11, 66}, {"a", 11, 66}}, 500)}),
            64);
}

TEST(References, BreakATieByPower) {
  EXPECT_EQ(reference_sms({outcome_of({{"a", 10, 132}}, 400), outcome_of({{"a", 10, 64}}, 300)}),
            64);
}

TEST(References, PreferAMeasurementToAFasterPrediction) {
  std::vector outcomes{outcome_of({{"a", 12, 64}}, 300), outcome_of({{"a", 10, 132}}, 300)};
  outcomes[0].origin = Origin::predicted;
  EXPECT_EQ(reference_sms(outcomes), 132);
}

TEST(References, NeedDefaultClocks) {
  for (const auto setting : {&Configuration::locked_core_mhz, &Configuration::locked_mem_mhz,
                             &Configuration::power_limit_w}) {
    std::vector outcomes{outcome_of({{"a", 12, 64}}, 300)};
    outcomes[0].configuration.*setting = 700;
    EXPECT_THAT(refusal(outcomes), HasSubstr("'a' ran alone only with locked clocks"));
    outcomes.push_back(outcome_of({{"a", 10, 132}}, 300));
    EXPECT_EQ(reference_sms(outcomes), 132);
  }
}

TEST(References, NameAWorkloadThatNeverRanAlone) {
  EXPECT_THAT(refusal({outcome_of({{"a", 1}}, 300), outcome_of({{"a", 1}, {"b", 1}}, 300)}),
              HasSubstr("'b' never ran alone"));
}

}  // namespace
}  // namespace cowatt
