#include "meter/rapl.hpp"

#include <gmock/gmock.h>

#include "support/paths.hpp"

namespace cowatt {
namespace {

using testing::DoubleEq;
using testing::HasSubstr;
using testing::Optional;

/// A copy of /sys/class/powercap whose counters wrap at 1000 J.
class Powercap : public testing::Test {
 protected:
  void add(const std::string& zone, const std::string& name, long long joules) const {
    std::filesystem::create_directory(folder_ / zone);
    folder_.write(zone + "/name", name + "\n");
    folder_.write(zone + "/max_energy_range_uj", "1000000000\n");
    set(zone, joules);
  }

  void set(const std::string& zone, long long joules) const {
    folder_.write(zone + "/energy_uj", std::to_string(joules * 1'000'000) + "\n");
  }

  [[nodiscard]] Rapl started() const {
    Rapl rapl(folder_.path());
    rapl.start(0);
    return rapl;
  }

  test::ScratchFolder folder_;
};

TEST_F(Powercap, EachPackageIsCountedOnce) {
  const std::map<std::string, std::string> zones{{"intel-rapl:0", "package-0"},
                                                 {"intel-rapl:1", "package-1"},
                                                 {"intel-rapl:0:0", "core"},
                                                 {"intel-rapl:2", "psys"},
                                                 {"intel-rapl-mmio:0", "package-0"}};
  for (const auto& [zone, name] : zones) {
    add(zone, name, 100);
  }
  Rapl rapl = started();
  for (const auto& [zone, name] : zones) {
    set(zone, 130);
  }
  EXPECT_EQ(rapl.lack(), "");
  EXPECT_THAT(rapl.energy_j(1), Optional(DoubleEq(60)));
}

TEST_F(Powercap, ACounterMayWrapManyTimes) {
  add("intel-rapl:0", "package-0", 900);
  Rapl rapl = started();
  for (int second = 1; second <= 10; ++second) {
    set("intel-rapl:0", (900 + 300 * second) % 1000);
    EXPECT_THAT(rapl.energy_j(second), Optional(DoubleEq(300 * second)));
  }
}

TEST_F(Powercap, AResetVoidsTheRunButNotTheNext) {
  add("intel-rapl:0", "package-0", 100);
  Rapl rapl = started();
  set("intel-rapl:0", 0);
  EXPECT_EQ(rapl.energy_j(0.1), std::nullopt);
  set("intel-rapl:0", 10);
  EXPECT_EQ(rapl.energy_j(1), std::nullopt);
  rapl.start(1);
  set("intel-rapl:0", 15);
  EXPECT_THAT(rapl.energy_j(2), Optional(DoubleEq(5)));
}

TEST_F(Powercap, WhatIsAbsentFrozenOrUnreadableIsNeverZeroJoules) {
  EXPECT_THAT(started().lack(), HasSubstr("no RAPL zone"));
  EXPECT_EQ(started().energy_j(1), std::nullopt);

  add("intel-rapl:0", "package-0", 100);
  EXPECT_EQ(started().energy_j(1), std::nullopt);

  add("intel-rapl:1", "package-1", 100);
  std::filesystem::remove(folder_ / "intel-rapl:1/energy_uj");
  Rapl rapl = started();
  set("intel-rapl:0", 130);
  EXPECT_THAT(rapl.lack(), HasSubstr("chmod"));
  EXPECT_EQ(rapl.energy_j(1), std::nullopt);
}

}  // namespace
}  // namespace cowatt
