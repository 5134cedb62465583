#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "store/store.hpp"
#include "store/trial_table.hpp"
#include "support/program.hpp"

namespace cowatt {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kHeader = "trial,gpu,mechanism,workload,sms,rate_per_s,power_w,origin\n";
constexpr std::string_view kSolos =
    "1,H200,solo,triad,132,1000,400,measured\n"
    "2,H200,solo,\"gemm:m=4096,k=512\",132,10,600,measured\n";
constexpr std::string_view kPair =
    "3,H200,green,triad,48,800,560,measured\n"
    "3,H200,green,\"gemm:m=4096,k=512\",84,6,560,measured\n";

class PlanCommand : public testing::Test {
 protected:
  PlanCommand() { write("t.csv", std::string(kSolos).append(kPair)); }

  void write(std::string_view name, std::string_view rows) const {
    folder.write(name, std::string(kHeader).append(rows));
  }

  test::Finished plan(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"plan", "--from", "t.csv"});
    return test::run_cowatt(folder, arguments);
  }

  nlohmann::json json(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    const test::Finished finished = plan(arguments);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return nlohmann::json::parse(finished.out);
  }

  test::ScratchFolder folder;
};

TEST_F(PlanCommand, TellsANewcomerWhatToRunAndWhatItSaves) {
  const test::Finished finished = plan({});
  EXPECT_EQ(finished.status, 0);
  EXPECT_EQ(finished.err, "");
  EXPECT_THAT(finished.out, StartsWith("Sharing the GPU uses 15.0% less energy at 1.33×"));
  EXPECT_THAT(finished.out, HasSubstr("predicted from measured trials"));
  EXPECT_THAT(finished.out, HasSubstr("H200 (3 trials)"));
  EXPECT_THAT(finished.out, testing::ContainsRegex("triad +48 +80%"));
  EXPECT_FALSE(std::filesystem::exists(folder / "cowatt.db"));
}

TEST_F(PlanCommand, TellsSharingThatDoesNotPayFromSharingNotTried) {
  EXPECT_THAT(plan({"--max-slowdown", "1.1"}).out, StartsWith("Sharing does not pay"));
  EXPECT_THAT(plan({"triad"}).out, StartsWith("No trial shares the GPU"));
}

TEST_F(PlanCommand, PrintsJsonForEveryObjective) {
  for (const char* objective : {"energy", "throughput", "edp", "latency"}) {
    const auto result = json({"--objective", objective, "--strategy", "optimal"});
    EXPECT_NEAR(result.at("energy_j"), 850, 1e-6) << objective;
    EXPECT_EQ(result.at("goal").at("objective"), objective);
  }
}

TEST_F(PlanCommand, SplitsNamedNumbersAtTheLastEqualsSign) {
  const auto result = json({"--work", "gemm:m=4096,k=512=3", "--work", "4", "--max-slowdown", "1.3",
                            "--max-slowdown", "gemm:m=4096,k=512=2", "triad", "gemm:m=4096,k=512"});
  EXPECT_NEAR(result.at("time_s"), 5, 1e-9);
  EXPECT_EQ(result.at("baseline").at("time_s"), 7);
}

TEST_F(PlanCommand, UsesPredictedRowsUnlessToldNotTo) {
  write("p.csv",
        "1,H200,green,triad,64,800,500,predicted\n"
        "1,H200,green,\"gemm:m=4096,k=512\",68,8,500,predicted\n");
  const auto hopeful = json({"--from", "p.csv"});
  EXPECT_NEAR(hopeful.at("energy_j"), 625, 1e-6);
  EXPECT_EQ(hopeful.at("trials_origin"), "predicted");
  const auto measured = json({"--from", "p.csv", "--measured-only"});
  EXPECT_NEAR(measured.at("energy_j"), 850, 1e-6);
  EXPECT_EQ(measured.at("trials_origin"), "measured");
}

TEST_F(PlanCommand, AsksWhichGpuAndKeepsSimulatedTrialsLabelled) {
  write("s.csv", "1,sim,solo,triad,132,1000,400,simulated\n");
  EXPECT_THAT(plan({"--from", "s.csv"}).err, HasSubstr("choose one with --gpu"));
  EXPECT_EQ(json({"--from", "s.csv", "--gpu", "sim", "--measured-only"}).at("origin"), "simulated");
  EXPECT_THAT(plan({"--from", "s.csv", "--gpu", "sim"}).out, HasSubstr("figures are simulated"));
}

TEST_F(PlanCommand, ListsGroupsAndSplitsTheSavingOnRequest) {
  const auto groups = json({"--groups"}).at("groups");
  ASSERT_EQ(groups.size(), 1);
  EXPECT_NEAR(groups[0].at("metrics").at("throughput"), 1.4, 1e-9);
  EXPECT_THAT(plan({"--groups"}).out, HasSubstr("Fairness"));
  EXPECT_THAT(plan({"--idle-power", "100"}).out, HasSubstr("idle power once saves 5.0%"));
}

TEST_F(PlanCommand, ReadsTheStoreButNeverCreatesIt) {
  const test::Finished without = test::run_cowatt(folder, {"plan"});
  EXPECT_EQ(without.status, 2);
  EXPECT_THAT(without.err, HasSubstr("no store at 'cowatt.db'"));
  EXPECT_FALSE(std::filesystem::exists(folder / "cowatt.db"));

  Store(folder / "cowatt.db", Store::Mode::write).add(read_trial_table(folder / "t.csv"));
  EXPECT_EQ(test::run_cowatt(folder, {"plan"}).out, plan({}).out);
}

TEST_F(PlanCommand, ExplainsASweepWithoutADefaultRow) {
  folder.write("t.csv",
               "trial,gpu,mechanism,workload,rate_per_s,power_w,power_limit_w\n"
               "1,A40,solo,bert,5,200,200\n2,A40,solo,bert,6,290,300\n");
  const test::Finished finished = plan({});
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("no reference at default clocks"));
}

TEST_F(PlanCommand, RefusesBadOptionsWithTheirCause) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"--objective", "enrgy"}, "did you mean 'energy'"},
      {{"--strategy", "best"}, "unknown strategy 'best'"},
      {{"--work", "triad=lots"}, "--work: 'lots' is not a number"},
      {{"--work", "=2"}, "names no workload"},
      {{"--work", "1", "--work", "2"}, "given twice"},
      {{"--max-slowdown", "0.5"}, "1 or more"},
      {{"--max-slowdown", "traid=2"}, "did you mean 'triad'"},
      {{"--min-throughput", "2"}, "1.333 or less"},
      {{"--min-throughput", "inf"}, "not a number"},
      {{"--idle-power=-1"}, "not a power"},
      {{"nbody"}, "no usable trial of 'nbody'"},
      {{"--from", "absent.csv"}, "absent.csv"}};
  for (const auto& [arguments, cause] : cases) {
    const test::Finished finished = plan(arguments);
    EXPECT_EQ(finished.status, 2) << cause;
    EXPECT_EQ(finished.out, "");
    EXPECT_THAT(finished.err, HasSubstr(cause));
  }
}

}  // namespace
}  // namespace cowatt
