#include <sys/stat.h>

#include <csignal>
#include <ctime>
#include <fstream>

#include "cli/run_fixture.hpp"
#include "core/timestamp.hpp"

namespace cowatt {
namespace {

using ::testing::HasSubstr;

class RunGrid : public test::RunFixture {
 protected:
  RunGrid() { jobs("date +%s >started\n"); }

  /// Dirty until `clean_s` from now, clean for two hours, then dirty again.
  [[nodiscard]] std::string series(double clean_s) const {
    std::string text = "time,g/kWh\n";
    for (int step = -2; step < 3; ++step) {
      text += utc_text(now_s_ + clean_s + 7200.0 * step) + (step == 0 ? ",10\n" : ",500\n");
    }
    return text;
  }

  const double now_s_ = static_cast<double>(std::time(nullptr));
};

TEST_F(RunGrid, WaitsForTheBestStart) {
  folder_.write("g.csv", series(2));
  const nlohmann::json result = account("--grid g.csv --deadline 3h --hours 0.5");
  EXPECT_GE(parse_number(text_of("started")), now_s_ + 2);
  EXPECT_EQ(result["grid"]["per_kwh"], 10);
}

TEST_F(RunGrid, ADryRunOnlyTellsTheStart) {
  folder_.write("g.csv", series(3600));
  EXPECT_EQ(account("--grid g.csv --deadline 5h -n")["grid"]["start"], utc_text(now_s_ + 3600));
  EXPECT_THAT(last_.err, HasSubstr("give it with --hours"));
  EXPECT_THAT(run("--grid g.csv -n").out, HasSubstr("Start at " + utc_text(now_s_ + 3600)));
  EXPECT_EQ(text_of("started"), "");
}

TEST_F(RunGrid, StartsAtOnceIfTheDeadlineLeavesNoChoice) {
  folder_.write("g.csv", series(3600));
  EXPECT_EQ(account("--grid g.csv --deadline 20min")["grid"]["per_kwh"], 500);
  EXPECT_NE(text_of("started"), "");
}

TEST_F(RunGrid, TakesTheLengthFromStoredRuns) {
  const std::string job = "load sm=30 memory=1GiB; sleep 0.4";
  jobs(job);
  ASSERT_EQ(run_cowatt(folder_, {"measure", "--device", "sim", job}, environment_).status, 0);
  folder_.write("g.csv", series(3600));
  EXPECT_EQ(account("--grid g.csv --deadline 70min -n")["grid"]["per_kwh"], 10);
}

TEST_F(RunGrid, RefusesBeforeItWaits) {
  folder_.write("g.csv", series(3600));
  EXPECT_THAT(run("--grid g.csv --hours 2 --deadline 1h").err, HasSubstr("cannot end by"));
  EXPECT_THAT(run("--grid g.csv --mechanism mig").err, HasSubstr("MIG instances"));
  EXPECT_THAT(run("--deadline 1h").err, HasSubstr("requires --grid"));
  folder_.write("g.csv", series(-86400));
  EXPECT_THAT(run("--grid g.csv").err, HasSubstr("covers no whole run"));
  EXPECT_EQ(text_of("started"), "");
}

TEST_F(RunGrid, ASignalEndsTheWait) {
  ASSERT_EQ(mkfifo((folder_ / "g.csv").c_str(), 0600), 0);
  test::Program program(folder_, words("--grid g.csv"), environment_);
  std::ofstream(folder_ / "g.csv") << series(3600);  // Returns once the program reads it.
  program.signal(SIGTERM);
  const test::Finished finished = program.wait();
  EXPECT_EQ(finished.status, 130);
  EXPECT_THAT(finished.err, HasSubstr("before any job started"));
  EXPECT_EQ(text_of("started"), "");
}

}  // namespace
}  // namespace cowatt
