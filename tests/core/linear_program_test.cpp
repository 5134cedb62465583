#include "core/linear_program.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <stdexcept>

namespace cowatt {
namespace {

using testing::DoubleNear;
using testing::Pointwise;
using Verdict = LinearProgram::Verdict;

auto near(const std::vector<double>& values) { return Pointwise(DoubleNear(1e-8), values); }

/// Maximises 5x + 4y under 6x + 4y <= 24 and x + 2y <= 6.
LinearProgram two_products(bool integer) {
  LinearProgram program;
  const auto x = program.add_variable({.cost = -5, .integer = integer});
  const auto y = program.add_variable({.cost = -4, .integer = integer});
  const auto first = program.add_constraint({.upper = 24});
  const auto second = program.add_constraint({.upper = 6});
  program.add_term(first, x, 6);
  program.add_term(first, y, 4);
  program.add_term(second, x, 1);
  program.add_term(second, y, 1);
  program.add_term(second, y, 1);
  return program;
}

/// Forty items to split evenly in five respects at once, with a penalty for each miss. Branch and
/// bound finds solutions at once, and needs hours to prove the best.
LinearProgram market_split() {
  LinearProgram program;
  std::minstd_rand random(1);
  for (int item = 0; item < 40; ++item) {
    program.add_variable({.upper = 1, .integer = true});
  }
  program.add_variable({.cost = 1, .lower = 1000, .upper = 1000});
  for (int respect = 0; respect < 5; ++respect) {
    const auto row = program.add_constraint({.lower = 1000, .upper = 1000});
    for (std::size_t item = 0; item < 40; ++item) {
      program.add_term(row, item, static_cast<double>(random() % 100));
    }
    program.add_term(row, program.add_variable({.cost = 1}), 1);
  }
  return program;
}

TEST(LinearProgram, FindsTheOptimumAndItsDuals) {
  const auto result = two_products(false).minimize();
  ASSERT_EQ(result.verdict, Verdict::optimal);
  EXPECT_NEAR(result.objective, -21, 1e-8);
  EXPECT_THAT(result.values, near({3, 1.5}));
  EXPECT_THAT(result.duals, near({-0.75, -0.5}));
}

TEST(LinearProgram, KeepsIntegersWhole) {
  const auto result = two_products(true).minimize();
  ASSERT_EQ(result.verdict, Verdict::optimal);
  EXPECT_NEAR(result.objective, -20, 1e-8);
  EXPECT_THAT(result.values, testing::ElementsAre(4, 0));
}

TEST(LinearProgram, PrintsNothing) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  static_cast<void>(two_products(false).minimize());
  static_cast<void>(two_products(true).minimize());
  static_cast<void>(market_split().minimize({.time_s = 0.1}));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(LinearProgram, TellsInfeasibleFromUnbounded) {
  for (const bool integer : {false, true}) {
    LinearProgram impossible = two_products(integer);
    impossible.add_term(impossible.add_constraint({.lower = 5}), 0, 1);
    EXPECT_EQ(impossible.minimize().verdict, Verdict::infeasible);

    LinearProgram endless = two_products(integer);
    endless.add_term(0, endless.add_variable({.cost = -1}), -1);
    EXPECT_EQ(endless.minimize().verdict, Verdict::unbounded);
  }
}

TEST(LinearProgram, FindsNoIntegerBetweenTwo) {
  LinearProgram program;
  program.add_term(program.add_constraint({.lower = 0.25, .upper = 0.75}),
                   program.add_variable({.cost = 1, .integer = true}), 1);
  EXPECT_EQ(program.minimize().verdict, Verdict::infeasible);
}

TEST(LinearProgram, StopsAtTheTimeLimitWithoutClaimingAProof) {
  const auto result = market_split().minimize({.time_s = 0.2});
  EXPECT_THAT(result.verdict, testing::AnyOf(Verdict::feasible, Verdict::failed));
}

TEST(LinearProgram, StopsWithinTheGap) {
  const auto result = market_split().minimize({.gap = 0.2});
  ASSERT_EQ(result.verdict, Verdict::optimal);
  EXPECT_LE(result.bound, result.objective);
  EXPECT_LE(result.objective - result.bound, 0.2 * result.objective);
}

TEST(LinearProgram, SolvesAnEmptyProgram) {
  EXPECT_EQ(LinearProgram().minimize().verdict, Verdict::optimal);
}

TEST(LinearProgram, RefusesSenselessInput) {
  LinearProgram program = two_products(false);
  EXPECT_THROW(program.add_variable({.cost = std::nan("")}), std::invalid_argument);
  EXPECT_THROW(program.add_constraint({.lower = 2, .upper = 1}), std::invalid_argument);
  EXPECT_THROW(program.add_term(2, 0, 1), std::invalid_argument);
}

}  // namespace
}  // namespace cowatt
