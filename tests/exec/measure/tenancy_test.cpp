#include "exec/measure/tenancy.hpp"

#include <gmock/gmock.h>

namespace cowatt {
namespace {

constexpr double kGiB = 0x1p30;
// A process's kin is the hundreds of its number.
constexpr int kOwn = 1;
constexpr int kServer = 100;
constexpr int kForeign = 200;
constexpr int kUnknown = 300;

Occupants listed(const std::vector<GpuProcess>& processes) {
  Occupants all{processes, 0.5 * kGiB};
  for (const GpuProcess& process : processes) {
    *all.used_bytes += process.memory_bytes.value_or(0);
  }
  return all;
}

/// `looks` are a second apart: the first before the run, and the last after it.
Presence presence_of(const std::vector<Occupants>& looks) {
  const auto kin_of = [](int pid) { return static_cast<Kin>(pid / 100); };
  Tenancy tenancy(looks.front(), kin_of);
  for (std::size_t i = 1; i + 1 < looks.size(); ++i) {
    tenancy.see(static_cast<double>(i), looks[i], kin_of);
  }
  return tenancy.finish(looks.back());
}

const Occupants kEmpty = listed({});

TEST(Tenancy, ThePeakIsOfAllTheCommandsProcessesAtOneMoment) {
  const Presence seen =
      presence_of({kEmpty, kEmpty, listed({{kOwn, 3 * kGiB}}),
                   listed({{kOwn, 2 * kGiB}, {kOwn + 1, 2 * kGiB}}), kEmpty, kEmpty});
  EXPECT_TRUE(seen.used);
  EXPECT_FALSE(seen.presumed || seen.shared || seen.left_behind);
  EXPECT_EQ(seen.peak_memory_bytes, 4 * kGiB);
  EXPECT_EQ(seen.startup_s, 2);
}

TEST(Tenancy, AnotherProgramSharesTheCardButItsMemoryIsNotCounted) {
  const Occupants other = listed({{kForeign, 9 * kGiB}});
  const Occupants both = listed({{kForeign, 9 * kGiB}, {kOwn, kGiB}});
  for (const bool late : {false, true}) {
    const Presence seen = presence_of({late ? kEmpty : other, both, kEmpty});
    EXPECT_TRUE(seen.shared);
    EXPECT_EQ(seen.joined, late);
    EXPECT_EQ(seen.peak_memory_bytes, kGiB);
  }
}

TEST(Tenancy, AnMpsServerIsNoOtherProgram) {
  const Occupants server = listed({{kServer, 0.07 * kGiB}});
  for (const Occupants& before : {kEmpty, server}) {
    const Presence seen =
        presence_of({before, listed({{kServer, 0.07 * kGiB}, {kOwn, kGiB}}), server});
    EXPECT_FALSE(seen.shared);
    EXPECT_EQ(seen.peak_memory_bytes, kGiB);
  }
}

TEST(Tenancy, AStrangeNumberIsTheCommandsOnlyIfItLeavesWithIt) {
  const Occupants strange = listed({{kUnknown, kGiB}});
  const Presence left = presence_of({kEmpty, strange, kEmpty});
  EXPECT_TRUE(left.used && left.presumed && !left.shared);
  EXPECT_EQ(left.peak_memory_bytes, kGiB);

  const Presence stayed = presence_of({kEmpty, strange, strange});
  EXPECT_TRUE(stayed.shared && !stayed.used);
}

TEST(Tenancy, WithoutAListTheRiseOfUsedMemoryStandsIn) {
  const auto used = [](double gib) { return Occupants{.used_bytes = gib * kGiB}; };
  const Presence seen = presence_of({used(1), used(1), used(3), used(1)});
  EXPECT_TRUE(seen.used && seen.presumed && !seen.listed);
  EXPECT_EQ(seen.peak_memory_bytes, 2 * kGiB);
  EXPECT_TRUE(presence_of({used(1), used(3), used(3)}).shared);
}

TEST(Tenancy, NoMemoryIsToldFromUnknownMemory) {
  EXPECT_EQ(presence_of({kEmpty, kEmpty, kEmpty}).peak_memory_bytes, 0);
  EXPECT_EQ(presence_of({{}, {}, {}}).peak_memory_bytes, std::nullopt);
  EXPECT_EQ(presence_of({kEmpty, listed({{kOwn}}), kEmpty}).peak_memory_bytes, std::nullopt);
}

TEST(Tenancy, AProcessThatOutlivesTheCommandIsNoted) {
  const Occupants own = listed({{kOwn, kGiB}});
  EXPECT_TRUE(presence_of({kEmpty, own, own}).left_behind);
}

}  // namespace
}  // namespace cowatt
