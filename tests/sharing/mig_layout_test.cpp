#include "sharing/mig_layout.hpp"

#include <gmock/gmock.h>

namespace cowatt {
namespace {

using testing::ElementsAre;

constexpr double kGib = 0x1p30;

CardInfo h100(const std::vector<double>& instances_gib) {
  CardInfo card{.name = "NVIDIA H100 80GB HBM3", .uuid = "GPU-1", .memory_bytes = 79.6 * kGib};
  for (const double gib : instances_gib) {
    card.devices.push_back({.profile = "some", .memory_bytes = gib * kGib});
  }
  card.devices.resize(std::max<std::size_t>(card.devices.size(), 1));
  return card;
}

std::string advice(const CardInfo& card, const std::vector<double>& needs_bytes) {
  return advise_mig_layout(card, needs_bytes).value_or(MigLayout{}).name;
}

TEST(MigLayouts, FitTheLargestJobAndRunTheMostAtOnce) {
  const CardInfo card = h100({39.5, 19.6, 9.75, 9.75});
  EXPECT_EQ(advice(card, std::vector(7, 5 * kGib)), "1g + 1g + 1g + 1g + 1g + 1g + 1g");
  EXPECT_EQ(advice(card, std::vector(4, 30 * kGib)), "4g + 3g");
  EXPECT_EQ(advice(card, {60 * kGib, kGib}), "7g");
  EXPECT_EQ(advice(card, {30 * kGib, 15 * kGib, kGib, kGib}), "");
}

TEST(MigLayouts, TurnMigOnOrClearTheOldInstancesFirst) {
  const std::vector needs(2, 30 * kGib);
  EXPECT_THAT(
      advise_mig_layout(h100({}), needs).value_or(MigLayout{}).commands,
      ElementsAre("sudo nvidia-smi -i GPU-1 -mig 1", "sudo nvidia-smi mig -i GPU-1 -cgi 5,9 -C"));
  EXPECT_THAT(advise_mig_layout(h100({79}), needs).value_or(MigLayout{}).commands,
              ElementsAre("sudo nvidia-smi mig -i GPU-1 -dci", "sudo nvidia-smi mig -i GPU-1 -dgi",
                          "sudo nvidia-smi mig -i GPU-1 -cgi 5,9 -C"));
}

TEST(MigLayouts, AreOnlyForCardsOfSevenSlices) {
  CardInfo card = h100({});
  card.name = "NVIDIA RTX A1000";
  EXPECT_EQ(advice(card, {kGib}), "");
  card.name = "NVIDIA A100-SXM4-80GB";
  EXPECT_EQ(advice(card, {kGib}), "7g");
}

}  // namespace
}  // namespace cowatt
