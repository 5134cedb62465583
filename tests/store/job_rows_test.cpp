#include <gmock/gmock.h>

#include "store/samples.hpp"
#include "store/sqlite.hpp"
#include "store/store.hpp"
#include "support/paths.hpp"

namespace cowatt {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class StoredJobs : public testing::Test {
 protected:
  test::ScratchFolder folder_;
  std::filesystem::path file_ = folder_ / "cowatt.db";
  JobRecord shared_{.command = "a '; DROP TABLE jobs", .folder = "/x", .gpu = "G", .time_s = 2};
};

TEST_F(StoredJobs, KeepTheNewestSoloAndSharedRunOfACommand) {
  JobRecord solo = shared_;
  solo.alone = true;
  solo.energy_j = 500;
  solo.counters.dram_pct = 12;
  JobRecord newer = shared_;
  newer.memory_bytes = 1e9;
  Store(file_, Store::Mode::write).add_jobs(std::array{shared_, solo, newer});
  const Store store(file_, Store::Mode::read);
  EXPECT_THAT(store.jobs("G"), ElementsAre(solo, newer));
  EXPECT_THAT(store.jobs("other"), IsEmpty());
}

TEST_F(StoredJobs, JoinAStoreOfTheFirstSchemaWithoutLoss) {
  const std::array trials{test::solo_trial("1", 1)};
  Store(file_, Store::Mode::write).add(trials);
  sqlite::Connection(file_, true, {})
      .execute("DROP TABLE jobs; DROP TABLE share_checks; PRAGMA user_version = 1");
  EXPECT_THAT(Store(file_, Store::Mode::read).jobs("G"), IsEmpty());
  Store store(file_, Store::Mode::write);
  store.add_jobs(std::array{shared_});
  EXPECT_THAT(store.jobs("G"), ElementsAre(shared_));
  EXPECT_THAT(store.trials(), ElementsAre(trials[0]));
}

}  // namespace
}  // namespace cowatt
