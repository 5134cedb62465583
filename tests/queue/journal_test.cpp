#include "queue/journal.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "queue/resume.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace cowatt::queue {
namespace {

using testing::ElementsAre;

class Resuming : public testing::Test {
 protected:
  Resuming() {
    std::string text = "cowatt-journal\t1\n";
    for (const auto& [number, rest] : {std::pair(0, "end\t0.log\tdone\t0\t1.5\n"),
                                       {1, "exit\t1.log\t0\n"},
                                       {2, "end\t2.log\tfailed\t3\t1\n"},
                                       {3, "end\t3.log\tvictim\t1\t1\n"},
                                       {4, "end\t4.log\tinterrupted\t143\t1\n"},
                                       {5, "exit\t5.log\t"}}) {
      text += fmt::format("start\t{0}.log\t{1}\t1.0\tsim-0\t\n{2}", number, entries_.at(number).key,
                          rest);
    }
    folder_.write("journal", text);
  }

  std::vector<std::string> left(const Options& options) {
    Journal journal(folder_.path());
    std::vector<std::string> commands;
    for (const Entry* entry : take_up(entries_, journal, options).waiting) {
      commands.push_back(entry->job.command);
    }
    return commands;
  }

  test::ScratchFolder folder_;
  std::vector<Entry> entries_ = make_entries(
      parse_job_lines("done\nunseen\nfailed\nvictim\ninterrupted\ncut\nnew", "jobs", {}));
};

TEST_F(Resuming, RepeatsNothingThatFinished) {
  EXPECT_THAT(left({.resume = Resume::unfinished}),
              ElementsAre("victim", "interrupted", "cut", "new"));
  EXPECT_EQ(entries_[0].result.time_s, 1.5);
  EXPECT_EQ(entries_[1].result.state, State::done);
  EXPECT_EQ(entries_[2].result.exit_code, 3);
  EXPECT_TRUE(entries_[3].alone);
}

TEST_F(Resuming, CountsEarlierAttemptsAgainstTheRetries) {
  EXPECT_THAT(left({.retries = 1, .resume = Resume::unfinished}), testing::Contains("failed"));
}

TEST_F(Resuming, CanTakeOnlyTheVictims) {
  EXPECT_THAT(left({.retries = 1, .resume = Resume::victims}), ElementsAre("victim"));
}

TEST_F(Resuming, WritesOnAfterALineThatWasCutOff) {
  Journal journal(folder_.path());
  journal.open();
  journal.start({.log = "6.log", .key = entries_[6].key});
  journal.end("6.log", {.state = State::done, .exit_code = 0});
  EXPECT_THAT(left({.resume = Resume::unfinished}), ElementsAre("victim", "interrupted", "cut"));
}

TEST_F(Resuming, RefusesANewerJournal) {
  folder_.write("journal", "cowatt-journal\t2\n");
  EXPECT_THAT(test::error_of(Fault::input, [&] { return left({}); }),
              testing::HasSubstr("a newer cowatt"));
}

}  // namespace
}  // namespace cowatt::queue
