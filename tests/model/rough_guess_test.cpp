#include "model/rough_guess.hpp"

#include <gtest/gtest.h>

#include "plan/example_outcomes.hpp"

namespace cowatt {
namespace {

using test::outcome_of;

/// Each of a, b and c does one unit a second per SM, and draws 100 W plus 2 W per SM.
std::vector<Outcome> linear_solos() {
  std::vector<Outcome> outcomes;
  for (const char* name : {"a", "b", "c"}) {
    for (const int sms : {20, 40, 120}) {
      outcomes.push_back(outcome_of({{name, 1.0 * sms, sms}}, 100 + 2 * sms));
    }
  }
  return outcomes;
}

Outcome guess(const std::vector<Outcome>& known, const std::vector<test::Part>& parts) {
  return RoughGuess(known).of(outcome_of(parts, 0).configuration);
}

TEST(Curve, JoinsItsPointsAndIsLevelBeyondThem) {
  Curve curve;
  curve.add(30, 5);
  curve.add(10, 1);
  EXPECT_EQ(curve.at(0), 1);
  EXPECT_EQ(curve.at(10), 1);
  EXPECT_EQ(curve.at(15), 2);
  EXPECT_EQ(curve.at(30), 5);
  EXPECT_EQ(curve.at(99), 5);
}

TEST(RoughGuess, StrangersRunAsAloneAndPayIdlePowerOnce) {
  const Outcome pair = guess(linear_solos(), {{"a", 0, 10}, {"b", 0, 70}});
  EXPECT_EQ(pair.origin, Origin::predicted);
  EXPECT_DOUBLE_EQ(pair.rates_per_s[0].mean, 10);
  EXPECT_DOUBLE_EQ(pair.rates_per_s[1].mean, 70);
  EXPECT_DOUBLE_EQ(pair.power_w.mean, 100 + 2 * 80);
}

TEST(RoughGuess, NeverDrawsMoreThanWasEverSeen) {
  EXPECT_DOUBLE_EQ(guess(linear_solos(), {{"a", 0, 100}, {"b", 0, 100}}).power_w.mean, 340);
}

TEST(RoughGuess, ReproducesATriedSplitAndScalesFromIt) {
  auto known = linear_solos();
  known.push_back(outcome_of({{"a", 30, 60}, {"b", 54, 60}}, 290));
  const Outcome same = guess(known, {{"a", 0, 60}, {"b", 0, 60}});
  EXPECT_DOUBLE_EQ(same.rates_per_s[0].mean, 30);
  EXPECT_DOUBLE_EQ(same.rates_per_s[1].mean, 54);
  EXPECT_DOUBLE_EQ(same.power_w.mean, 290);
  // A partner of half the size takes half as much away.
  EXPECT_DOUBLE_EQ(guess(known, {{"a", 0, 90}, {"b", 0, 30}}).rates_per_s[0].mean, 90 * 0.75);
}

TEST(RoughGuess, EachPartnerInATripleSlowsAMemberAsInTheirPair) {
  auto known = linear_solos();
  known.push_back(outcome_of({{"a", 40, 80}, {"b", 40, 40}}, 300));
  known.push_back(outcome_of({{"a", 64, 80}, {"c", 36, 40}}, 300));
  const Outcome triple = guess(known, {{"a", 0, 40}, {"b", 0, 40}, {"c", 0, 40}});
  EXPECT_DOUBLE_EQ(triple.rates_per_s[0].mean, 40 * 0.5 * 0.8);
  EXPECT_DOUBLE_EQ(triple.rates_per_s[1].mean, 40);
  EXPECT_DOUBLE_EQ(triple.rates_per_s[2].mean, 40 * 0.95);
}

TEST(RoughGuess, LearnsNoSlowdownFromStreams) {
  auto known = linear_solos();
  known.push_back(outcome_of({{"a", 1, 120}, {"b", 1, 120}}, 300));
  known.back().configuration.mechanism = Mechanism::streams;
  EXPECT_DOUBLE_EQ(guess(known, {{"a", 0, 60}, {"b", 0, 60}}).rates_per_s[0].mean, 60);
}

}  // namespace
}  // namespace cowatt
