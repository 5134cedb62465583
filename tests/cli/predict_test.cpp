#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "store/trial_table.hpp"
#include "support/program.hpp"

namespace cowatt {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class PredictCommand : public testing::Test {
 protected:
  PredictCommand() {
    std::vector<Trial> solos = read_trial_table(test::source_dir() / "examples/h200-study.csv");
    std::erase_if(solos, [](const Trial& trial) { return trial.results.size() > 1; });
    std::ostringstream table;
    write_trial_table(table, solos);
    folder_.write("known.csv", table.str());
  }

  test::Finished predict(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"predict", "--from", "known.csv"});
    return test::run_cowatt(folder_, arguments);
  }

  test::Finished fill(const std::string& wanted) const {
    folder_.write("wanted.csv", wanted);
    return predict({"--trials", "wanted.csv"});
  }

  test::ScratchFolder folder_;
};

TEST_F(PredictCommand, FillsInRowsInTheirOrderAsATableThatReadsBack) {
  const auto finished = fill(
      "trial,gpu,mechanism,workload,sms,rate_per_s,power_w\n"
      "x,NVIDIA H200,green,triad,36,,\ny,NVIDIA H200,solo,gemm,68,1,1\n"
      "x,NVIDIA H200,green,nbody,96,,\n");
  ASSERT_EQ(finished.status, 0) << finished.err;
  const auto lines = split(finished.out, '\n');
  EXPECT_THAT(lines[1], StartsWith("x,NVIDIA H200,green,triad,36,"));
  EXPECT_THAT(lines[2], StartsWith("y,"));
  EXPECT_THAT(lines[3], StartsWith("x,NVIDIA H200,green,nbody,96,"));

  folder_.write("out.csv", finished.out);
  const std::vector<Trial> trials = read_trial_table(folder_ / "out.csv");
  EXPECT_EQ(trials[0].origin, Origin::predicted);
  EXPECT_EQ(trials[0].note, "limit: power");
  // The pair was measured at 272 and 2160 a second, and 698 W.
  EXPECT_NEAR(trials[0].results[0].rate_per_s, 272, 27);
  EXPECT_NEAR(trials[0].results[1].rate_per_s, 2160, 216);
  EXPECT_NEAR(trials[0].power_w, 698, 7);
  EXPECT_TRUE(trials[1].configuration.members[0].remainder);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "cowatt.db"));
}

TEST_F(PredictCommand, NeedsOnlyThreeColumns) {
  const auto finished = fill("trial,mechanism,workload\n1,streams,triad\n1,streams,gemm\n");
  EXPECT_THAT(finished.out, HasSubstr("\n1,NVIDIA H200,streams,triad,")) << finished.err;
}

/// Two solo trials on `gpu`, with one more `column` that holds `value`.
std::string two_solos(const std::string& gpu, const std::string& column = "note",
                      const std::string& value = "") {
  return "trial,gpu,mechanism,workload,rate_per_s,power_w," + column + "\n1," + gpu +
         ",solo,triad,2672,655," + value + "\n2," + gpu + ",solo,nbody,438,510," + value + "\n";
}

TEST_F(PredictCommand, TakesASoloTrialWithoutSmsAsTheWholeGpuAndSaysSo) {
  const std::string solo = "trial,mechanism,workload,sms\n2,solo,nbody,8\n";
  for (const auto& [gpu, wanted, basis] :
       {std::tuple("NVIDIA H200", solo, "132 SMs (by its name)"),
        std::tuple("NVIDIA H200", solo + "1,green,triad,8\n1,green,nbody,8\n", "132 SMs"),
        std::tuple("G", solo + "1,green,triad,124\n1,green,nbody,8\n", "132 SMs (the most")}) {
    folder_.write("known.csv", two_solos(gpu, "sms", "132"));
    const auto stated = fill(wanted);
    EXPECT_THAT(stated.err, Not(HasSubstr("whole GPU")));
    folder_.write("known.csv", two_solos(gpu));
    const auto assumed = fill(wanted);
    EXPECT_THAT(assumed.err, HasSubstr(basis));
    EXPECT_EQ(assumed.out, stated.out);
    folder_.write("out.csv", assumed.out);
    EXPECT_NEAR(read_trial_table(folder_ / "out.csv").at(0).results[0].rate_per_s, 438.0 * 8 / 132,
                1);
  }
}

TEST_F(PredictCommand, AsksForTheCountOfSmsOnlyWhereItIsNeededAndNothingShowsIt) {
  const std::string wanted = "trial,mechanism,workload,sms\n2,solo,nbody,8\n";
  // A partition beside the whole GPU does not show it either.
  for (const char* more : {"", "3,G,solo,nbody,53,200,16\n"}) {
    folder_.write("known.csv", two_solos("G", "sms") + more);
    const auto refused = fill(wanted);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("-> give that count in a column gpu_sms"));
    EXPECT_EQ(refused.out, "");
  }
  folder_.write("known.csv", two_solos("G", "gpu_sms", "132"));
  EXPECT_THAT(fill(wanted).out, HasSubstr("\n2,G,solo,nbody,8,26."));

  folder_.write("known.csv", two_solos("G"));
  const auto unconfined = fill("trial,mechanism,workload\n1,streams,triad\n1,streams,nbody\n");
  EXPECT_EQ(unconfined.status, 0);
  EXPECT_THAT(unconfined.err, Not(HasSubstr("whole GPU")));
}

TEST_F(PredictCommand, NamesTheTrialThatItCannotPredictAndPrintsNothing) {
  for (const auto& [rows, message] : std::map<std::string, std::string>{
           {"7,green,triad,64\n7,green,nobody,68\n", "trial '7': 'nobody' never ran alone"},
           {"7,green,triad,96\n7,green,gemm,96\n", "needs 192 SMs, but the GPU has 132"},
           {"7,green,triad,-8\n", "is negative"},
           {"7,solo,triad,8\n7,solo,gemm,8\n", "second member"}}) {
    const auto finished = fill("trial,mechanism,workload,sms\n1,solo,gemm,8\n" + rows);
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_EQ(finished.out, "");
  }
}

TEST_F(PredictCommand, ListsTheSplitsOfANamedGroup) {
  EXPECT_THAT(predict({"triad", "nbody"}).out, StartsWith("Predicted, not measured"));
  const auto json = nlohmann::json::parse(predict({"triad", "nbody", "gemm", "--json"}).out);
  EXPECT_EQ(json.at("predictions").back().at("limit"), "turns");
  int sms = 0;
  for (const auto& member : json.at("predictions").front().at("members")) {
    sms += member.at("sms").get<int>();
  }
  EXPECT_EQ(sms, 132);
  EXPECT_THAT(predict({"triad", "nbdy"}).err, HasSubstr("did you mean 'nbody'"));
  EXPECT_EQ(predict({"triad"}).status, 2);
}

TEST_F(PredictCommand, ShowsTheProfilesWhenNothingIsNamed) {
  const auto profiles = nlohmann::json::parse(predict({"--json"}).out).at("profiles");
  ASSERT_EQ(profiles.size(), 12);
  EXPECT_EQ(profiles.back().at("workload"), "triad");
  EXPECT_GT(profiles.back().at("dram_load"), 0.95);
  EXPECT_THAT(predict({}).out, HasSubstr("measured solo trials on NVIDIA H200"));
}

}  // namespace
}  // namespace cowatt
