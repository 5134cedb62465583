// Kernels under time-slicing, MPS and MIG: simulated, and as workers on the fake driver.

#include "cli/process_study_fixture.hpp"

namespace cowatt {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

using SimulatedMechanisms = test::ProcessStudy;

TEST_F(SimulatedMechanisms, OnePairIsComparedUnderAllAndADefaultStudyUsesNoProcess) {
  const json result = study("triad nbody --device sim --mechanism all");
  std::vector<std::string> order;
  for (const json& entry : result.at("mechanisms")) {
    order.push_back(entry.at("mechanism"));
  }
  EXPECT_THAT(order, testing::UnorderedElementsAre("green", "streams", "mps", "timeslice"));
  EXPECT_EQ(order.front(), "green");
  EXPECT_EQ(order.back(), "timeslice");
  EXPECT_THAT(run(brief("triad nbody --device sim --mechanism all")).out,
              ContainsRegex("nbody \\+ triad +green contexts +[0-9]+ \\+ [0-9]+ "));

  const json usual = study("triad nbody --device sim");
  EXPECT_FALSE(usual.contains("mechanisms"));
  EXPECT_EQ(usual.at("reused_trials"), result.at("trials").get<int>() - 2);
}

TEST_F(SimulatedMechanisms, APlanUsesOnlyTheMechanismAskedFor) {
  study("triad nbody gemm --device sim --mechanism all --runs 0");
  const json result = study("triad nbody gemm --device sim --mechanism mps --objective throughput");
  std::set<std::string> used;
  for (const json& phase : result.at("phases")) {
    used.insert(phase.at("mechanism"));
  }
  used.erase("solo");
  EXPECT_THAT(used, ElementsAre("mps"));
  EXPECT_NEAR(result.at("time_s"), result.at("predicted").at("time_s"), 0.05);
}

class Workers : public test::ProcessStudy {
 protected:
  void SetUp() override {
    if (COWATT_HAVE_CUDA == 0) {
      GTEST_SKIP() << "built without CUDA";
    }
    write_pair("memory");
  }

  void write_pair(const std::string& second) const {
    const std::string entry = "[[workload]]\nlibrary = '" + test::fake_workload().string() + "'\n";
    folder_.write("pair.toml",
                  entry + "options = 'compute'\n" + entry + "options = '" + second + "'\n");
  }

  static bool shares_gpu(const json& result) {
    return std::ranges::any_of(result.at("phases"),
                               [](const json& phase) { return phase.at("members").size() > 1; });
  }

  void expect_no_client_was_ended() const {
    EXPECT_THAT(lines_of("log", "terminate_client"), IsEmpty());
    EXPECT_EQ(lines_of("log", "end ").size(), lines_of("log", "start ").size());
  }
};

TEST_F(Workers, RunAPlanUnderMpsAndStopByThemselves) {
  const json result = study("pair.toml --mechanism timeslice,mps --objective throughput");
  EXPECT_THAT(tried(), IsSupersetOf({"compute + memory (mps)", "compute + memory (timeslice)"}));
  for (const Trial& trial : stored()) {
    // An iteration takes 500 us, and each process has a fake card to itself.
    EXPECT_THAT(trial.results.back().rate_per_s, AllOf(testing::Gt(50), testing::Lt(2100)));
    EXPECT_GT(trial.results.back().p50_s, 4e-4);
  }
  EXPECT_EQ(result.at("executed"), true);
  EXPECT_TRUE(shares_gpu(result));
  expect_no_client_was_ended();
}

TEST_F(Workers, AKernelIsTriedBesideACommandUnderBothMechanismsByDefault) {
  const json result = study("pair.toml --command sh~steps.sh --progress step --work 0.3");
  EXPECT_THAT(tried(),
              IsSupersetOf({"compute + sh steps.sh (mps)", "memory + sh steps.sh (timeslice)",
                            "compute + memory (streams)"}));
  EXPECT_THAT(result.at("void_trials"), IsEmpty());
  EXPECT_EQ(result.at("executed"), true);
  EXPECT_EQ(json::parse(run("plan --json").out).at("predictions").at("phases"), 0);
  EXPECT_THAT(said_, HasSubstr("cannot hold a command"));
}

TEST_F(Workers, OneThatMissesTheDaemonVoidsItsTrial) {
  write_pair("aloof");
  study("pair.toml --mechanism mps --runs 0");
  EXPECT_THAT(tried(Status::failed), ElementsAre("aloof + compute (mps)"));
  EXPECT_THAT(said_, HasSubstr("'aloof' did not attach to MPS"));
  expect_no_client_was_ended();
}

TEST_F(Workers, AWrongOutputOrACrashUnderMpsVoidsOnlyThatTrial) {
  write_pair("wrong-under-mps");
  study("pair.toml --mechanism timeslice,mps --runs 0");
  EXPECT_THAT(tried(Status::wrong_output), ElementsAre("compute + wrong-under-mps (mps)"));
  EXPECT_THAT(tried(), Contains("compute + wrong-under-mps (timeslice)"));

  write_pair("dies-under-mps");
  study("pair.toml --mechanism mps --runs 0");
  EXPECT_THAT(said_, HasSubstr("the process of 'dies-under-mps' has ended with status 9"));
  expect_no_client_was_ended();
}

TEST_F(Workers, AStuckOneIsEndedThroughMps) {
  write_pair("hangs-under-mps");
  study("pair.toml --mechanism mps --runs 0 --timeout 2");
  EXPECT_THAT(said_, HasSubstr("'hangs-under-mps': stuck"));
  EXPECT_THAT(tried(Status::stuck), ElementsAre("compute + hangs-under-mps (mps)"));
  EXPECT_EQ(lines_of("log", "terminate_client").size(), 1);
}

TEST_F(Workers, OnlySharesThatPassTheCanaryAreTriedAndOnlyIfAsked) {
  settings_ = "unwritten_at=75";
  study("pair.toml --mechanism mps --mps-shares --runs 0");
  EXPECT_THAT(said_, AllOf(HasSubstr("share of 75% is not used"), HasSubstr("not proven safe")));
  EXPECT_THAT(tried(),
              AllOf(testing::SizeIs(6),
                    IsSupersetOf({"compute with a 25% share + memory (mps)",
                                  "compute + memory with a 25% share (mps)",
                                  "compute with a 50% share + memory with a 50% share (mps)"})));
  EXPECT_EQ(study("pair.toml --mechanism mps --runs 0").at("trials"), 3);
}

TEST_F(Workers, ASitesDaemonIsJoinedAndLeftRunningUnlessItImposesAShare) {
  // The fake control program takes any living process for the daemon.
  folder_.write("control", std::to_string(getpid()) + "\n");
  std::filesystem::create_directory(folder_ / "clients");
  daemon_settings_ = "share=30";
  EXPECT_EQ(run(brief("pair.toml --mechanism mps")).status, 3);
  EXPECT_THAT(said_, HasSubstr("share of 30%"));
  daemon_settings_ = "";
  study("pair.toml --mechanism mps --runs 0");
  EXPECT_THAT(tried(), Contains("compute + memory (mps)"));
  EXPECT_THAT(lines_of("log"), IsEmpty());
}

TEST_F(Workers, MpsThatCannotStartIsAnErrorOnlyIfItWasNamed) {
  daemon_settings_ = "broken";
  EXPECT_EQ(run(brief("pair.toml --mechanism mps")).status, 3);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "cowatt.db"));
  study("--command sh~steps.sh --progress step --runs 0");
  EXPECT_THAT(said_, HasSubstr("warning: MPS is not tried"));
}

TEST_F(Workers, UnderMigEachHasAnInstanceAndTheCardsPowerCountsOnce) {
  settings_ = "mig instances=2";
  const json result = study("pair.toml --mechanism mig --objective throughput");
  EXPECT_THAT(tried(),
              ElementsAre("compute on 32 SMs (mig)", "compute on 32 SMs + memory on 60 SMs (mig)",
                          "compute on 60 SMs (mig)", "compute on 60 SMs + memory on 32 SMs (mig)",
                          "memory on 32 SMs (mig)", "memory on 60 SMs (mig)"));
  for (const Trial& trial : stored()) {
    // This process's fake card sees no work, and idles at 100 W.
    EXPECT_NEAR(trial.power_w, 100, 40);
    EXPECT_EQ(trial.configuration.gpu, "Fake GPU A");
  }
  EXPECT_EQ(result.at("executed"), true);
  EXPECT_TRUE(shares_gpu(result));
  EXPECT_EQ(result.at("mechanisms").at(0).at("mechanism"), "mig");
}

TEST_F(Workers, CommandsGetTheInstancesThatAreNamedByUuid) {
  settings_ = "mig instances=3";
  const std::string commands =
      " --mechanism mig --runs 0 --progress step "
      "--command echo~$CUDA_VISIBLE_DEVICES~>>a;sh~steps.sh "
      "--command echo~$CUDA_VISIBLE_DEVICES~>>b;sh~steps.sh";
  EXPECT_EQ(run(brief("--device MIG-c0" + commands)).status, 3);
  EXPECT_THAT(said_, HasSubstr("only one MIG instance"));
  study("--device MIG-c0,MIG-d0" + commands);
  const std::vector<std::string> a = lines_of("a");
  const std::vector<std::string> b = lines_of("b");
  // Each ran alone on both, and then the two ran together both ways round.
  ASSERT_EQ(a.size(), 4);
  ASSERT_EQ(b.size(), 4);
  EXPECT_THAT(std::set(a.begin(), a.end()),
              ElementsAre(HasSubstr("MIG-c0c0"), HasSubstr("MIG-d0d0")));
  EXPECT_NE(a[2], b[2]);
  EXPECT_NE(a[3], b[3]);
}

TEST_F(Workers, AnotherProcessOnTheGpuIsRefused) {
  settings_ = "foreign=5000001";
  EXPECT_EQ(run(brief("pair.toml --mechanism timeslice")).status, 3);
  EXPECT_THAT(said_, HasSubstr("pid 5000001"));
}

}  // namespace
}  // namespace cowatt
