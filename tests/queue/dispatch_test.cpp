#include "queue/dispatch.hpp"

#include <gmock/gmock.h>

#include "support/errors.hpp"

namespace cowatt::queue {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr double kGib = 0x1p30;

class Dispatch : public testing::Test {
 protected:
  Dispatch() { add_gpu(80); }

  Place& add_gpu(double gib) {
    return scene_.places.emplace_back(Place{.room = {.total_bytes = gib * kGib,
                                                     .free_bytes = gib * kGib,
                                                     .idle_w = 100,
                                                     .limit_w = 700,
                                                     .mechanism = Mechanism::mps,
                                                     .most_jobs = 32},
                                            .profiles = &profiles_});
  }

  Entry& add(Job job) {
    Entry& entry = entries_.emplace_back(make_entries({std::move(job)}).front());
    waiting_.push_back(&entry);
    return entry;
  }

  void remember(const std::string& command, double gib, std::optional<double> sm_pct = {}) {
    profiles_.learn({.command = command,
                     .folder = "/here",
                     .alone = sm_pct.has_value(),
                     .time_s = 10,
                     .memory_bytes = gib * kGib,
                     .energy_j = 10 * (100 + 5 * sm_pct.value_or(0)),
                     .counters = {.sm_pct = sm_pct}});
  }

  /// Starts all that can, and gives "command@place" for each.
  std::vector<std::string> start() {
    std::vector<std::string> started;
    Choice choice;
    while (!(choice = choose(scene_, waiting_, options_)).places.empty()) {
      started.push_back(choice.resident.entry->job.command);
      for (const std::size_t place : choice.places) {
        started.back() += "@" + std::to_string(place);
      }
      waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(choice.position));
      occupy(scene_, choice);
    }
    obstacle_ = choice.obstacle;
    return started;
  }

  Room& room() { return scene_.places.front().room; }

  Profiles profiles_{"/here"};
  Scene scene_{.free_cores = 16, .free_host_bytes = 64 * kGib};
  Options options_;
  std::deque<Entry> entries_;
  std::deque<Entry*> waiting_;
  std::string_view obstacle_;
};

TEST_F(Dispatch, KeepsDeclaredMemoryForAJobThatHasNotAllocatedYet) {
  add({.command = "a", .memory_bytes = 50 * kGib});
  add({.command = "b", .memory_bytes = 50 * kGib});
  add({.command = "c", .memory_bytes = 30 * kGib});
  EXPECT_THAT(start(), ElementsAre("a@0", "c@0"));
  EXPECT_EQ(obstacle_, "GPU memory");
}

TEST_F(Dispatch, SendsOneOfAnUnknownFamilyAheadAndSizesTheRestByIt) {
  for (const char* command : {"t 1", "t 2", "t 3", "t 4", "other"}) {
    add({.command = command});
  }
  EXPECT_THAT(start(), ElementsAre("t 1@0", "other@0"));
  profiles_.glimpse("t #", 24 * kGib);
  room().residents[0].held_bytes = 24 * kGib;
  room().free_bytes -= 24 * kGib;
  EXPECT_THAT(start(), ElementsAre("t 2@0"));
  EXPECT_EQ(obstacle_, "GPU memory");
}

TEST_F(Dispatch, TrustsACommandsOwnPeakOverItsFamilysAndOnlyFromItsFolder) {
  remember("t 1", 2);
  remember("t 2", 40);
  profiles_.learn({.command = "u", .folder = "/elsewhere", .time_s = 1, .memory_bytes = kGib});
  EXPECT_DOUBLE_EQ(needs_in(scene_, add({.command = "t 1"})).memory_bytes, 2.1 * kGib);
  EXPECT_DOUBLE_EQ(needs_in(scene_, add({.command = "t 3"})).memory_bytes, 50 * kGib);
  EXPECT_EQ(needs_in(scene_, add({.command = "u"})).basis, Basis::guess);
}

TEST_F(Dispatch, RechecksARememberedFamilyAndPromisesNothingOnARelativesRun) {
  remember("t 1", 1, 3);
  add({.command = "t 2"});
  Entry& second = add({.command = "t 3"});
  EXPECT_THAT(start(), ElementsAre("t 2@0"));
  profiles_.glimpse("t #", kGib);
  second.job.max_slowdown = 1.1;
  EXPECT_THAT(start(), ElementsAre());
  second.job.max_slowdown.reset();
  EXPECT_THAT(start(), ElementsAre("t 3@0"));
}

TEST_F(Dispatch, StopsAtAFullGpuExceptForAJobKnownToBeLight) {
  add({.command = "first"});
  start();
  room().load = 0.98;
  room().residents[0].working = true;
  remember("light", 1, 10);
  add({.command = "unknown"});
  add({.command = "light"});
  EXPECT_THAT(start(), ElementsAre("light@0"));
  EXPECT_EQ(obstacle_, "a GPU that is not full");
}

TEST_F(Dispatch, PairsAHeavyJobWithALightOneAndNotWithAnotherHeavyOne) {
  remember("heavy", 1, 99);
  remember("bulky", 1, 99);
  remember("light", 1, 10);
  for (const char* command : {"heavy", "bulky", "light"}) {
    add({.command = command});
  }
  EXPECT_THAT(start(), ElementsAre("heavy@0", "light@0"));
}

TEST_F(Dispatch, SharesUnderASlowdownLimitOnlyByPrediction) {
  remember("limited", 1, 50);
  remember("half", 1, 50);
  remember("light", 1, 5);
  add({.command = "limited", .max_slowdown = 1.1});
  for (const char* command : {"unknown", "half", "light"}) {
    add({.command = command});
  }
  EXPECT_THAT(start(), ElementsAre("limited@0", "light@0"));
  EXPECT_EQ(obstacle_, "a slowdown limit");
}

TEST_F(Dispatch, MindsTheHostButLeavesNoGpuIdleForWantOfCores) {
  add_gpu(80);
  scene_.free_cores = 1;
  for (const char* command : {"a", "b", "c"}) {
    add({.command = command});
  }
  EXPECT_THAT(start(), ElementsAre("a@0", "b@1"));
  EXPECT_EQ(obstacle_, "CPU cores");
  scene_.free_cores = 8;
  scene_.free_host_bytes = 1e6;
  EXPECT_THAT(start(), ElementsAre());
  EXPECT_EQ(obstacle_, "host memory");
}

TEST_F(Dispatch, GivesAVictimTheLargestDeviceToItself) {
  add_gpu(20);
  add({.command = "victim"}).alone = true;
  add({.command = "second victim"}).alone = true;
  add({.command = "a"});
  add({.command = "b"});
  EXPECT_THAT(start(), ElementsAre("victim@0", "a@1", "b@1"));
}

TEST_F(Dispatch, TakesTheTightestEmptyDeviceAndWholeGpusForAJobOfSeveral) {
  add_gpu(20);
  add_gpu(80);
  add({.command = "small", .memory_bytes = 10 * kGib});
  add({.command = "wide", .gpus = 2});
  add({.command = "next"});
  EXPECT_THAT(start(), ElementsAre("small@1", "wide@0@2", "next@1"));
}

TEST_F(Dispatch, RefusesAJobThatCouldNeverStart) {
  const auto error = [&] {
    return test::error_of(Fault::machine, [&] { check_room(scene_, waiting_, options_); });
  };
  Job& job = add({.command = "a", .place = "j:3", .memory_bytes = 90 * kGib}).job;
  EXPECT_THAT(error(), HasSubstr("j:3: the job needs 1 GPU with 90"));
  job.memory_bytes.reset();
  scene_.places[0].foreign = true;
  EXPECT_THAT(error(), HasSubstr("--foreign wait"));
  options_.foreign = Foreign::wait;
  EXPECT_EQ(error(), "<nothing thrown>");
}

}  // namespace
}  // namespace cowatt::queue
