// Queues under the fake MPS daemon, whose clients are the jobs that call `attach`.

#include <csignal>

#include "cli/run_fixture.hpp"
#include "exec/process.hpp"

namespace cowatt {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class RunUnderMps : public test::RunFixture {
 protected:
  /// The folder of the first daemon that was started.
  [[nodiscard]] std::string pipe_folder() const { return split(text_of("mps"), ' ').at(2); }

  void await_no_daemon() const {
    for (int nap = 0; nap < 3000 && std::filesystem::exists(pipe_folder()); ++nap) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    EXPECT_FALSE(std::filesystem::exists(pipe_folder()));
  }

  /// It ends when the scratch folder is removed.
  Process start_site_daemon() {
    Process site({.words = {(test::binary_dir() / "fakes/nvidia-cuda-mps-control").string(), "-f"},
                  .variables = {{"CUDA_MPS_PIPE_DIRECTORY", (folder_ / "site").string()}}});
    await("site/control", "\n");
    return site;
  }
};

TEST_F(RunUnderMps, PassesLimitsOnAndNoticesAJobThatDidNotAttach) {
  environment_.emplace_back("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=30");
  jobs(R"([[job]]
    command = '''attach; load sm=5; await over
      log $CUDA_MPS_PINNED_DEVICE_MEM_LIMIT $CUDA_MPS_CLIENT_PRIORITY $CUDA_MPS_ACTIVE_THREAD_PERCENTAGE'''
    memory_limit = "2GiB"
    priority = "low"
    [[job]]
    name = "stray"
    command = "load sm=5; sleep 4; touch over")",
       "jobs.toml");
  EXPECT_THAT(each(account("--mechanism mps"), "mechanism"), ElementsAre("mps", "timeslice"));
  EXPECT_THAT(last_.err, HasSubstr("MPS does not list 'stray'"));
  EXPECT_THAT(events(), ElementsAre("0=2048M 1"));
  await_no_daemon();
}

TEST_F(RunUnderMps, RefusesAShareUnlessAskedToTestIt) {
  jobs("[[job]]\ncommand = 'log a'\nmps_share = 30", "jobs.toml");
  EXPECT_THAT(run("--mechanism mps").err, HasSubstr("give --mps-shares"));
  EXPECT_EQ(text_of("events"), "");
}

TEST_F(RunUnderMps, HasTheServerLetGoOnceBeforeAnySignal) {
  jobs("attach; trap 'echo signalled >>mps' TERM; while :; do sleep 0.1; done");
  account("--mechanism mps --timeout 2", 1);
  EXPECT_THAT(text_of("mps"), AllOf(testing::ContainsRegex("terminate_client [0-9]+\nsignalled"),
                                    Not(HasSubstr("hung"))));
}

TEST_F(RunUnderMps, KillsAClientThatIsNotLetGoOnlyOnceItIsTheLast) {
  jobs(R"([[job]]
    command = "attach; touch $CUDA_MPS_PIPE_DIRECTORY/deaf; trap 'log killed; exit' TERM; await never"
    timeout = 2
    [[job]]
    command = "attach; sleep 4; log neighbour")",
       "jobs.toml");
  account("--mechanism mps", 1);
  EXPECT_THAT(events(), ElementsAre("neighbour", "killed"));
}

TEST_F(RunUnderMps, EndsClientsThatWouldOtherwiseWaitForEachOther) {
  jobs(
      "attach; touch $CUDA_MPS_PIPE_DIRECTORY/deaf; await never; log a\n"
      "cd .; attach; await never; log b");
  EXPECT_THAT(each(account("--mechanism mps --timeout 1", 1), "exit_code"), ElementsAre(124, 124));
}

constexpr const char* kFault =
    "attach; touch a; await b; [ $COWATT_ATTEMPT = 1 ] || exit 1; "
    "touch $CUDA_MPS_PIPE_DIRECTORY/fault fault; exit 1\n"
    "touch b; attach; await fault; [ $COWATT_ATTEMPT = 2 ]\n"
    "sleep 0; [ ! -e $CUDA_MPS_PIPE_DIRECTORY/fault ]";

TEST_F(RunUnderMps, AfterAFaultFindsTheCulpritByRunningTheVictimsAlone) {
  jobs(kFault);
  const json result = account("--mechanism mps -j 2 --retries 1", 1);
  EXPECT_THAT(each(result, "status"), ElementsAre("failed", "done", "done"));
  EXPECT_THAT(each(result, "attempts"), ElementsAre(2, 2, 1));
  EXPECT_THAT(last_.err, HasSubstr("victim: a GPU fault"));
}

TEST_F(RunUnderMps, JoinsTheSitesDaemonAndNeverQuitsOrRestartsIt) {
  Process site = start_site_daemon();
  jobs("log $CUDA_MPS_PIPE_DIRECTORY; attach; touch site/fault; exit 1");
  account("--mechanism mps", 1);
  EXPECT_THAT(events(), ElementsAre((folder_ / "site").string()));
  EXPECT_EQ(text_of("mps"), "");
  EXPECT_FALSE(site.poll());
}

TEST_F(RunUnderMps, RefusesASitesDaemonThatImposesAShare) {
  const Process site = start_site_daemon();
  environment_.emplace_back("COWATT_FAKE_MPS=share=30");
  jobs("log a");
  const test::Finished refused = run("--mechanism mps");
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, HasSubstr("imposes a share of 30%"));
}

TEST_F(RunUnderMps, KeepsItsDaemonAfterKillUntilTheLastJobHasEnded) {
  jobs("log started; await go; attach; [ -e $CUDA_MPS_PIPE_DIRECTORY/quit ] || log served");
  {
    const test::Program first(folder_, words("--mechanism mps"), environment_);
    await("events", "started");
  }
  folder_.write("go", "");
  await("events", "served");
  await("mps", "end");
  await_no_daemon();
}

TEST_F(RunUnderMps, LeavesNoDaemonThatHasHung) {
  jobs("touch $CUDA_MPS_PIPE_DIRECTORY/hung");
  account("--mechanism mps");
  await_no_daemon();
  EXPECT_THAT(text_of("mps"), Not(HasSubstr("quit")));
}

}  // namespace
}  // namespace cowatt
