// Which canaries run and what is kept of them. tests/cli covers the products themselves.

#include "exec/canary.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/error.hpp"
#include "fakes/fake_gpu.hpp"

namespace cowatt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// `run_canary` starts this very program, which then plays a child and notes its share in a file.
[[gnu::constructor]] void play_canary(int count, char** words) {
  if (count != 2 || std::string_view(words[1]) != kCanaryCommand) {
    return;
  }
  const char* variable = std::getenv(kMpsShareVariable);
  const std::string share = variable != nullptr ? variable : "";
  const char* file = std::getenv("COWATT_TEST_CANARIES");
  if (std::FILE* log = file != nullptr ? std::fopen(file, "a") : nullptr) {
    std::fprintf(log, "%s ", share.c_str());
    std::fclose(log);
  }
  if (share != "13") {
    std::printf("canary done 8 %d 64 1\n", share == "30" ? 2 : 0);
    std::fflush(stdout);
  }
  std::_Exit(share == "14" ? 1 : 0);
}

class Canary : public testing::Test {
 protected:
  Canary() {
    const char* path = std::getenv("PATH");
    path_ = path != nullptr ? path : "/usr/bin:/bin";
    setenv("PATH", (test::fakes_dir().string() + ":" + path_).c_str(), 1);
    setenv("COWATT_TEST_CANARIES", (folder_ / "ran").c_str(), 1);
    // The fake control program takes any living process for the site's daemon.
    setenv("CUDA_MPS_PIPE_DIRECTORY", folder_.path().c_str(), 1);
    folder_.write("control", std::to_string(getpid()) + "\n");
    daemon_ = std::make_unique<MpsDaemon>("GPU-none");
  }
  ~Canary() override {
    setenv("PATH", path_.c_str(), 1);
    unsetenv("CUDA_MPS_PIPE_DIRECTORY");
    unsetenv("COWATT_FAKE_MPS");
  }

  std::vector<ShareCheck> check(const std::vector<int>& shares_pct, const char* gpu = "H200",
                                const char* driver = "580") {
    return check_shares(*daemon_, gpu, driver, shares_pct, &store_);
  }
  [[nodiscard]] std::string ran() const { return test::read_file(folder_ / "ran"); }

  test::ScratchFolder folder_;
  Store store_{folder_ / "cowatt.db", Store::Mode::write};
  std::string path_;
  std::unique_ptr<MpsDaemon> daemon_;
};

TEST_F(Canary, RunsEachShareOnceAndAnswersInTheOrderAsked) {
  const ShareCheck half{50, 8, 0};
  const ShareCheck bad{30, 8, 2};
  EXPECT_THAT(check({50, 30, 50}), ElementsAre(half, bad, half));
  EXPECT_THAT(check({30, 25, 50}), ElementsAre(bad, ShareCheck{25, 8, 0}, half));
  EXPECT_EQ(ran(), "50 30 25 ");
  EXPECT_THAT(check_shares(*daemon_, "H200", "580", std::array{50}, nullptr), ElementsAre(half));
  EXPECT_EQ(ran(), "50 30 25 50 ");
}

TEST_F(Canary, ReusesNothingFromAnotherGpuDriverOrImposedShare) {
  check({50});
  check({50}, "H100");
  check({50}, "H200", "590");
  setenv("COWATT_FAKE_MPS", "share=40", 1);
  check({50});
  EXPECT_EQ(ran(), "50 50 50 50 ");
}

TEST_F(Canary, AChildThatIsSilentOrFailsAfterItsReportIsAnErrorAndIsNotStored) {
  EXPECT_THAT([&] { check({50, 13}); }, ThrowsMessage<Error>(HasSubstr("gave no reason")));
  EXPECT_THAT([&] { check({14}); }, ThrowsMessage<Error>(HasSubstr("status 1")));
  EXPECT_THAT([&] { check({0}); }, ThrowsMessage<Error>(HasSubstr("no MPS share")));
  EXPECT_THAT(store_.share_checks(canary_system(*daemon_, "H200", "580")),
              ElementsAre(ShareCheck{50, 8, 0}));
}

}  // namespace
}  // namespace cowatt
