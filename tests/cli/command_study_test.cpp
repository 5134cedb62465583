// Studies of commands, on the simulated card.

#include <csignal>
#include <fstream>

#include "cli/process_study_fixture.hpp"

namespace cowatt {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class CommandStudy : public test::ProcessStudy {
 protected:
  CommandStudy() { write_pair("sh steps.sh 20"); }

  void write_pair(const std::string& second) const {
    const std::string entry = "[[workload]]\nprogress = 'step (\\d+)'\n";
    folder_.write("pair.toml", entry + "name = 'a'\ncommand = 'sh steps.sh $LOAD'\n" +
                                   "env = { LOAD = 30 }\n" + entry + "name = 'b'\ncommand = '" +
                                   second + "'\n");
  }

  [[nodiscard]] bool all_ended() const {
    return std::ranges::all_of(lines_of("pids"), [](const std::string& pid) {
      std::string stat;
      std::getline(std::ifstream("/proc/" + pid + "/stat"), stat);
      return stat.empty() || stat.find(") Z") != std::string::npos;
    });
  }

  /// Each client was let go by MPS, once, before it got a signal, and each daemon has ended.
  void expect_safe_ends(std::size_t clients) const {
    EXPECT_EQ(lines_of("log", "terminate_client ").size(), clients);
    EXPECT_THAT(lines_of("log", "term "),
                testing::UnorderedElementsAreArray(lines_of("log", "terminate_client ")));
    const std::string log = test::read_file(folder_ / "log");
    for (const std::string& pid : lines_of("log", "term ")) {
      EXPECT_LT(log.find("terminate_client " + pid), log.find("term " + pid)) << log;
    }
    EXPECT_EQ(lines_of("log", "end ").size(), lines_of("log", "start ").size());
  }

  test::Finished end_under_mps(int signal) {
    // The study does not get past its pair, in which b prints nothing.
    write_pair(R"(if [ -d "$CUDA_MPS_PIPE_DIRECTORY" ]; then exec >/dev/null; fi; sh steps.sh 20)");
    test::Program program = start(brief("pair.toml --device sim --mechanism mps"));
    EXPECT_TRUE(soon([&] {
      const auto daemons = lines_of("log", "start ");
      if (daemons.size() < 2) {
        return false;
      }
      std::error_code ignored;
      const std::filesystem::directory_iterator clients(
          split(daemons.back(), ' ').at(1) + "/clients", ignored);
      return std::distance(begin(clients), end(clients)) == 2;
    }));
    program.signal(signal);
    return program.wait();
  }
};

TEST_F(CommandStudy, APairIsTriedPlannedProvedAndReused) {
  const std::string line = "pair.toml --device sim --mechanism timeslice,mps --work 0.5";
  const json result = study(line);
  EXPECT_THAT(tried(), ElementsAre("a + b (mps)", "a + b (timeslice)", "a on 132 SMs (solo)",
                                   "b on 132 SMs (solo)"));
  for (const Trial& trial : stored()) {
    // The card draws 120 W, and 4 W for each percent of its SMs.
    const bool a = trial.configuration.find("a").has_value();
    const bool b = trial.configuration.find("b").has_value();
    EXPECT_NEAR(trial.power_w, 120 + (a ? 120 : 0) + (b ? 80 : 0), 60);
    EXPECT_THAT(trial.results.front().rate_per_s, AllOf(testing::Gt(5), testing::Lt(600)));
    EXPECT_EQ(trial.results.front().flops, std::nullopt);
  }
  EXPECT_EQ(result.at("origin"), "simulated");
  EXPECT_EQ(result.at("executed"), true);
  EXPECT_EQ(result.at("mechanisms").size(), 2);
  const json& baseline = result.at("baseline");
  EXPECT_NEAR(baseline.at("energy_j").get<double>() / baseline.at("time_s").get<double>(), 220, 60);
  for (const json* run : {&result, &baseline}) {
    std::map<std::string, double> done;
    for (const json& phase : run->at("phases")) {
      for (const json& member : phase.at("members")) {
        done[member.at("workload")] +=
            phase.at("seconds").get<double>() * member.at("rate_per_s").get<double>();
      }
    }
    for (const char* name : {"a", "b"}) {
      EXPECT_NEAR(done[name], result.at("work").at(name), 1e-3) << name;
    }
  }
  EXPECT_TRUE(all_ended());
  expect_safe_ends(2 * (lines_of("log", "start ").size() - 1));

  const std::size_t starts = lines_of("pids").size();
  const test::Finished again = run(brief(line + " --runs 0"));
  EXPECT_THAT(again.out, AllOf(ContainsRegex("MPS +shared"), ContainsRegex("time slices +shared")));
  EXPECT_EQ(lines_of("pids").size(), starts);
}

TEST_F(CommandStudy, WholeRunsAreCountedWithoutAPatternAndTheWorkHoldsAFew) {
  const std::string command = "--device sim --command echo~begun~>>runs;sleep~0.8;echo~done~>>runs";
  const json result = study(command + " --runs 0");
  const double rate_per_s = stored().at(0).results.at(0).rate_per_s;
  EXPECT_THAT(rate_per_s, AllOf(testing::Gt(0.1), testing::Lt(1.25)));
  EXPECT_GE(lines_of("runs", "begun").size(), 3);
  EXPECT_EQ(lines_of("runs", "done").size(), lines_of("runs", "begun").size());
  EXPECT_GE(result.at("work").front(), 4);

  EXPECT_EQ(run(brief(command + " --work 0.8")).status, 2);
  EXPECT_THAT(said_, HasSubstr("less than one unit"));
}

TEST_F(CommandStudy, ThreeCommandsAreAlsoTriedTogether) {
  study(
      "--device sim --runs 0 --group-trials 5 --progress [s]te[p] --command sh~steps.sh~1 "
      "--command sh~steps.sh~2 --command sh~steps.sh~3");
  EXPECT_THAT(
      tried(),
      AllOf(testing::SizeIs(7),
            testing::Contains("sh steps.sh 1 + sh steps.sh 2 + sh steps.sh 3 (timeslice)")));
}

TEST_F(CommandStudy, ACommandThatBuffersAPipeIsStillSeenAndARestartIsNoted) {
  study(
      "--device sim --runs 0 --progress tick --timeout 20 --command "
      "sh~steps.sh~1|sed~s/step/tick/");
  EXPECT_THAT(said_, Not(HasSubstr("started again")));
  study("--device sim --runs 0 --progress tick --command sleep~0.1;~echo~tick");
  EXPECT_THAT(said_, HasSubstr("ended and was started again"));
}

TEST_F(CommandStudy, AFailingCommandIsNamedWithItsLastWords) {
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"--command echo~oops~>&2;~exit~7", "ended with status 7; its output ends: oops"},
           {"--command no-such-program", "status 127"},
           {"--command echo~done --progress step", "ended without printing 'step'"},
           {"--command sh~steps.sh~1 --progress epoch --timeout 0.3", "no progress for 0.3 s"},
           {"--command sh~steps.sh~1 --timeout 0.3", "give it a progress pattern"}}) {
    EXPECT_EQ(run(brief("--device sim " + arguments)).status, 1) << arguments;
    EXPECT_THAT(said_, HasSubstr(message));
  }
  EXPECT_THAT(tried(), IsEmpty());
  EXPECT_TRUE(all_ended());
}

TEST_F(CommandStudy, ATrialIsVoidIfAMemberRanOutsideMps) {
  write_pair("sh steps.sh 20 aloof");
  const json result = study("pair.toml --device sim --mechanism mps --runs 0");
  EXPECT_THAT(tried(Status::failed), ElementsAre("a + b (mps)"));
  EXPECT_THAT(said_, HasSubstr("'b' did not attach to MPS"));
  EXPECT_EQ(result.at("phases").size(), 2);
  EXPECT_FALSE(result.contains("mechanisms"));
  expect_safe_ends(1);
}

TEST_F(CommandStudy, AnInterruptionEndsTheClientsSafely) {
  EXPECT_EQ(end_under_mps(SIGINT).status, 130);
  EXPECT_TRUE(all_ended());
  expect_safe_ends(2);
  EXPECT_EQ(stored().size(), 2);
}

TEST_F(CommandStudy, SoDoesKillingTheStudy) {
  EXPECT_EQ(end_under_mps(SIGKILL).status, 128 + SIGKILL);
  EXPECT_TRUE(soon([&] { return all_ended() && lines_of("log", "end ").size() == 2; }));
  expect_safe_ends(2);
}

TEST_F(CommandStudy, BadRequestsStartNothingAndMakeNoStore) {
  for (const auto& [arguments, message] : std::map<std::string, std::string>{
           {"pair.toml --mechanism green", "cannot run on streams or in a green context"},
           {"pair.toml --mechanism mig,mps", "study mig apart"},
           {"pair.toml --mechanism timeslice --mps-shares", "--mps-shares applies to MPS"},
           {"pair.toml --mps-shares", "needs a real GPU"},
           {"pair.toml --budget 5", "tries every pair"},
           {"pair.toml --split 48,84", "--split applies to green"},
           {"pair.toml --connections 2", "--connections applies"},
           {"pair.toml triad", "cannot run kernels beside commands"},
           {"pair.toml --progress x", "--progress is given 1 time for 0 uses"},
           {"--command a --command a", "given twice"},
           {"--command a --progress (", "not a regular expression"}}) {
    EXPECT_EQ(run("study --device sim " + arguments).status, 2) << arguments;
    EXPECT_THAT(said_, HasSubstr(message));
  }
  EXPECT_EQ(run("study --device sim pair.toml --mechanism mig").status, 3);
  EXPECT_THAT(said_, HasSubstr("not in MIG mode"));
  EXPECT_EQ(run("worker").status, 2);
  EXPECT_THAT(lines_of("pids"), IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(folder_ / "cowatt.db"));
}

}  // namespace
}  // namespace cowatt
