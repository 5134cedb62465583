#include "sharing/mig.hpp"

#include <gmock/gmock.h>

namespace cowatt {
namespace {

using testing::ElementsAre;

const std::vector<Device> kInstances{{"MIG-small", "1g.10gb", 16, 10e9},
                                     {"MIG-large", "3g.40gb", 60, 40e9},
                                     {"MIG-roomy", "1g.20gb", 16, 20e9}};

std::vector<std::string> ways(const std::vector<std::string>& workloads) {
  std::vector<std::string> texts;
  for (const Configuration& way : on_instances({}, workloads, kInstances)) {
    texts.push_back(describe(way));
  }
  return texts;
}

TEST(MigPlacement, OffersEachAssignmentOfSizesOnce) {
  EXPECT_THAT(ways({"a"}), ElementsAre("a on 16 SMs (mig)", "a on 60 SMs (mig)"));
  EXPECT_THAT(ways({"b", "a"}),
              ElementsAre("a on 16 SMs + b on 16 SMs (mig)", "a on 16 SMs + b on 60 SMs (mig)",
                          "a on 60 SMs + b on 16 SMs (mig)"));
  EXPECT_THAT(ways({"a", "b", "c", "d"}), testing::IsEmpty());
}

TEST(MigPlacement, GivesEachMemberAnInstanceOfItsOwnTheRoomiestFirst) {
  EXPECT_THAT(place_mig(std::vector<Member>{{"a", 16}, {"b", 60}, {"c", 16}}, kInstances),
              testing::Optional(ElementsAre("MIG-roomy", "MIG-large", "MIG-small")));
  EXPECT_EQ(place_mig(std::vector<Member>{{"a", 60}, {"b", 60}}, kInstances), std::nullopt);
}

}  // namespace
}  // namespace cowatt
