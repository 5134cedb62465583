// What doctor says about sharing among processes, on the fake driver, cuBLAS and MPS daemon.

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "fakes/fake_gpu.hpp"
#include "support/program.hpp"

namespace cowatt {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class DoctorOnProcesses : public testing::Test {
 protected:
  void SetUp() override {
    if (COWATT_HAVE_CUDA == 0) {
      GTEST_SKIP() << "built without CUDA";
    }
  }

  test::Finished run(const std::string& settings, const std::string& line) {
    const std::string fakes = test::fakes_dir().string();
    test::Finished done =
        test::run_cowatt(folder_, split(line, ' '),
                         {"LD_LIBRARY_PATH=" + fakes + ":" + fakes + "/blas", "PATH=" + path_,
                          "COWATT_FAKE=" + settings, "CUDA_VISIBLE_DEVICES=GPU-a0a0a0a0-a0a0",
                          "CUDA_MPS_PIPE_DIRECTORY=" + folder_.path().string(),
                          "COWATT_FAKE_MPS_LOG=" + (folder_ / "log").string()});
    EXPECT_THAT(done.err, Not(HasSubstr("fake driver:")));
    return done;
  }

  json checks(const std::string& settings) {
    return json::parse(run(settings, "doctor --json").out).at("gpus").at(0).at("checks");
  }

  test::ScratchFolder folder_;
  std::string path_ = test::fakes_dir().string() + ":/usr/bin:/bin";
};

TEST_F(DoctorOnProcesses, TheCanaryFindsOneUnwrittenElementAndOneShortSum) {
  const test::Finished done =
      run("unwritten_at=40 short_at=30", "doctor --check-mps --shares 50,40,30 --json");
  ASSERT_EQ(done.status, 0) << done.err;
  const json shares = json::parse(done.out).at("gpus").at(0).at("mps_shares");
  ASSERT_EQ(shares.size(), 3);
  EXPECT_EQ(shares[0].at("share_pct"), 50);
  EXPECT_EQ(shares[0].at("passed"), true);
  EXPECT_GE(shares[0].at("shapes"), 8);
  EXPECT_EQ(shares[1].at("wrong_shapes"), shares[1].at("shapes"));
  EXPECT_THAT(shares[1].at("faults").at(0), HasSubstr("unwritten"));
  EXPECT_EQ(shares[2].at("passed"), false);
  EXPECT_EQ(shares[2].at("wrong_shapes"), 1);
  EXPECT_THAT(shares[2].at("faults").at(0), ContainsRegex("32000x16x4096: .*% wrong"));
  EXPECT_THAT(test::read_file(folder_ / "log"), AllOf(HasSubstr("start"), HasSubstr("end")));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "cowatt.db"));
}

TEST_F(DoctorOnProcesses, ACanaryThatCannotRunIsAnErrorAndTheRestGoOn) {
  const test::Finished done = run("refuse_at=20", "doctor --check-mps --shares 20,50 --db kept.db");
  EXPECT_EQ(done.status, 3);
  EXPECT_THAT(done.out,
              AllOf(ContainsRegex("20% +no .*cublasLtMatmul failed"),
                    ContainsRegex("50% +132 +0 of [0-9]+ +yes"), HasSubstr("not proven safe")));
  EXPECT_THAT(done.err, HasSubstr("share of 20%"));
  EXPECT_THAT(test::read_file(folder_ / "kept.db"), HasSubstr("Fake GPU A, driver"));
}

TEST_F(DoctorOnProcesses, ACanaryMustBeAClientByTheDaemonsWordOrTheDrivers) {
  const test::Finished outside = run("outside_at=50", "doctor --check-mps --shares 50");
  EXPECT_EQ(outside.status, 3);
  EXPECT_THAT(outside.err, HasSubstr("ran outside MPS"));
  EXPECT_EQ(run("outside_at=50 says_mps", "doctor --check-mps --shares 50").status, 0);
}

TEST_F(DoctorOnProcesses, BadRequestsStartNoDaemon) {
  for (const char* line : {"doctor --check-mps --shares 0", "doctor --check-mps --shares 101",
                           "doctor --shares 50", "doctor --check-mps --device sim"}) {
    EXPECT_EQ(run("", line).status, 2) << line;
  }
  EXPECT_FALSE(std::filesystem::exists(folder_ / "log"));
}

TEST_F(DoctorOnProcesses, PlainDoctorNamesTheMechanismsAndStartsNoDaemon) {
  const json usual = checks("");
  EXPECT_EQ(usual.at("time_slicing").at("works"), true);
  EXPECT_THAT(usual.at("mps").at("detail"), HasSubstr("private daemon"));
  EXPECT_EQ(usual.at("mig").at("works"), false);
  EXPECT_EQ(checks("compute_mode=3").at("time_slicing").at("works"), false);

  // The fake control program takes any living process for the daemon.
  folder_.write("control", std::to_string(getpid()) + "\n");
  EXPECT_THAT(checks("").at("mps").at("detail"), HasSubstr("the site's daemon"));
  path_ = folder_.path().string();
  EXPECT_EQ(checks("").at("mps").at("works"), false);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "log"));
}

}  // namespace
}  // namespace cowatt
