#include <gmock/gmock.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "core/timestamp.hpp"
#include "support/program.hpp"

namespace cowatt {
namespace {

using nlohmann::json;
using ::testing::HasSubstr;

class Advise : public ::testing::Test {
 protected:
  /// `line` is split at its spaces.
  std::string succeed(const std::string& line) {
    const test::Finished run = test::run_cowatt(folder_, split(line, ' '));
    EXPECT_EQ(run.status, 0) << run.err;
    return run.out;
  }

  json ask(const std::string& line) { return json::parse(succeed(line + " --json")); }

  std::string refuse(const std::string& line) {
    const test::Finished run = test::run_cowatt(folder_, split(line, ' '));
    EXPECT_EQ(run.status, 2);
    EXPECT_EQ(run.out, "");
    return run.err;
  }

  /// Writes g.csv, with a value for each step from `first_s` on.
  void write_grid(double first_s, double step_s, const std::vector<int>& values) {
    std::string text = "time,intensity\n";
    for (const int value : values) {
      text += utc_text(first_s) + "," + std::to_string(value) + "\n";
      first_s += step_s;
    }
    folder_.write("g.csv", text);
  }

  test::ScratchFolder folder_;
  const double now_s_ = static_cast<double>(std::time(nullptr));
};

TEST_F(Advise, WhenGivesTheStartAndItsGrams) {
  write_grid(1683201600, 3600, {300, 200, 400, 100, 120});
  const std::string when = "advise when --grid g.csv --hours 1.5 --kw 2";
  const json best = ask(when);
  EXPECT_EQ(best["start"], "2023-05-04T15:00:00Z");
  EXPECT_DOUBLE_EQ(best["grams_co2"].get<double>(), 2 * (100 + 60));
  EXPECT_EQ(ask(when + " --deadline 4h")["start"], "2023-05-04T12:00:00Z");
  EXPECT_EQ(ask(when + " --after 2023-05-04T12:01Z --deadline 2023-05-04T18:00+02:00")["start"],
            "2023-05-04T13:00:00Z");
  const json priced = ask(when + " --unit EUR/MWh");
  EXPECT_DOUBLE_EQ(priced["cost"].get<double>(), 0.32);
  EXPECT_TRUE(priced["grams_co2"].is_null());
  EXPECT_THAT(succeed(when), HasSubstr("Waiting 3 h 00 min for it saves 60.0% (predicted"));

  EXPECT_THAT(refuse(when + " --deadline 4"), HasSubstr("--deadline: '4' has no unit"));
  EXPECT_THAT(refuse("advise when --grid g.csv --hours nan --kw 1"), HasSubstr("--hours: 'nan'"));
  EXPECT_THAT(refuse("advise when"), HasSubstr("cowatt advise when --help"));
}

TEST_F(Advise, WhenLeavesOutThePastOfAForecast) {
  write_grid(now_s_ - 3600, 7200, {1, 50, 40});
  EXPECT_EQ(ask("advise when --grid g.csv --hours 1 --kw 1")["grams_co2"], 40);
}

TEST_F(Advise, HardwareComparesTheRecordedStudies) {
  for (const std::string name : {"h100-study.csv", "h200-study.csv"}) {
    std::filesystem::create_symlink(test::source_dir() / "examples" / name, folder_ / name);
  }
  const std::string hardware = "advise hardware h100-study.csv h200-study.csv --workload decode";
  const json advice = ask(hardware + " --replace h100 --price H200=30000 --electricity 0.25");
  EXPECT_EQ(advice["best"], "NVIDIA H200");
  EXPECT_EQ(advice["ranking"][1]["origin"], "measured");
  EXPECT_EQ(advice["payback"][0]["outlay"], 30000);
  EXPECT_THAT(refuse(hardware + " --replace NVIDIA --electricity 1"),
              HasSubstr("names 2 machines"));
}

TEST_F(Advise, HardwareReadsWhatMeasureWrites) {
  folder_.write("gpu.sh", "echo sm=30 memory=1GiB >$COWATT_SIM_GPU/$$; sleep 0.5\n");
  succeed("measure --device sim -o gpu.json -- sh gpu.sh");
  succeed("measure --device cpu -o cpu.json -- true");
  const json advice = ask("advise hardware host=cpu.json gpu.json stored=cowatt.db --watts host=1");
  const double measured_j = json::parse(test::read_file(folder_ / "gpu.json"))["energy_j"];
  ASSERT_EQ(advice["ranking"].size(), 3U);
  EXPECT_EQ(advice["best"], "host");
  for (const int position : {1, 2}) {
    EXPECT_EQ(advice["ranking"][position]["origin"], "simulated");
    EXPECT_GE(advice["ranking"][position]["energy_j"], measured_j);
  }
  folder_.write("other.json", "{\"format\": 3}");
  EXPECT_THAT(refuse("advise hardware other.json"), HasSubstr("measure -o"));
}

TEST_F(Advise, HardwareUsesImportsButNotTheirDefects) {
  folder_.write("sweep.csv", "cap,secs,watts\n100,12,95\n150,10,140\n200,9,20\n250,9,230\n");
  folder_.write("log.csv", "power.draw [W]\n290 W\n310 W\n");
  const std::string sweep =
      "import sweep.csv --gpu old --workload w --map power_limit_w=cap --map time_s=secs --map "
      "power_w=watts";
  EXPECT_THAT(ask(sweep)["warnings"][0].get<std::string>(),
              HasSubstr("marked 1 trial as disturbed"));
  EXPECT_EQ(ask(sweep)["added"], 0);
  EXPECT_EQ(ask("import log.csv --gpu new --workload w --interval 4s")["logs"][0]["energy_j"],
            1200);

  EXPECT_EQ(ask("advise hardware")["ranking"][0]["setting"], "100 W limit");
  EXPECT_EQ(ask("advise hardware --deadline 11s")["best"], "new");
  EXPECT_THAT(succeed("advise hardware --deadline 1s"), HasSubstr("No machine meets the deadline"));
  succeed(sweep + " --keep-defects --db kept.db");
  EXPECT_EQ(ask("advise hardware --db kept.db")["ranking"][0]["setting"], "200 W limit");
}

}  // namespace
}  // namespace cowatt
