#include "queue/verdict.hpp"

#include <gtest/gtest.h>

namespace cowatt::queue {
namespace {

State state(std::optional<int> code, const Circumstances& around, std::string_view output = "",
            const Job& job = {.timeout_s = 100}) {
  return judge(job, code, around, output).state;
}

TEST(Verdict, BlamesSharingForLackOfMemoryOnlyInCompany) {
  for (const char* output : {"torch.OutOfMemoryError: CUDA out of memory.",
                             "CUDA_ERROR_OUT_OF_MEMORY", "RESOURCE_EXHAUSTED: no room"}) {
    EXPECT_EQ(state(1, {.company = true}, output), State::victim);
    EXPECT_EQ(state(1, {}, output), State::failed);
    EXPECT_EQ(state(0, {.company = true}, output), State::done);
  }
  EXPECT_EQ(state(1, {.small_device = true}, "out of memory"), State::victim);
  EXPECT_EQ(state(1, {.company = true, .gpu_memory_short = true}), State::victim);
  EXPECT_EQ(state(137, {.company = true, .host_memory_short = true}), State::victim);
}

TEST(Verdict, LeavesAJobItsOwnMistakes) {
  EXPECT_EQ(state(1, {.company = true, .under_mps = true}, "KeyError: 'lr'"), State::failed);
  EXPECT_EQ(state(1, {.company = true}, "an illegal memory access"), State::failed);
  EXPECT_EQ(state(1, {.company = true, .under_mps = true}, "out of memory",
                  {.client = {.memory_limit_bytes = 1e9}}),
            State::failed);
}

TEST(Verdict, CannotTellWhoCausedAFaultUnderMps) {
  EXPECT_EQ(state(1, {.company = true, .under_mps = true}, "an illegal memory access"),
            State::victim);
  EXPECT_EQ(state(1, {.company = true, .server_fault = true}), State::victim);
  EXPECT_EQ(state(1, {.server_fault = true}), State::failed);
}

TEST(Verdict, CallsATimeoutAVictimOnlyIfNeighboursSlowedTheJob) {
  EXPECT_EQ(state(143, {.company = true, .stopped = State::timeout, .solo_s = 40}), State::victim);
  EXPECT_EQ(state(0, {.company = true, .stopped = State::timeout, .solo_s = 99}), State::timeout);
  EXPECT_EQ(state(std::nullopt, {}), State::interrupted);
}

}  // namespace
}  // namespace cowatt::queue
