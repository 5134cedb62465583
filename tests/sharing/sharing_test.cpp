#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <set>

#include "sharing/green.hpp"
#include "sharing/mechanism.hpp"
#include "sharing/solo.hpp"
#include "sharing/streams.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using test::error_of;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;

GpuInfo card(int total = 132, int groups = 15, int group_sms = 8) {
  return {.name = "G", .sms = {total, groups, group_sms, "too old"}, .top_priority = 2};
}

std::string split(const Names& names, const std::vector<double>& shares, std::size_t holder) {
  return describe(on_green(card(), names, shares, holder).value());
}

Configuration green(std::vector<Member> members) {
  return configure(card(), Mechanism::green, std::move(members));
}

TEST(Green, RoundsSharesToWhatTheDriverOffers) {
  EXPECT_EQ(split({"a", "b"}, {48, 84}, 1), "a on 48 SMs + b on 84 SMs (green)");
  EXPECT_EQ(split({"a", "b"}, {1, 1}, 0), "a on 68 SMs + b on 64 SMs (green)");
  EXPECT_EQ(split({"b", "a"}, {1, 3}, 1), "a on 100 SMs + b on 32 SMs (green)");
  EXPECT_EQ(split({"a", "b"}, {1, 1000}, 1), "a on 8 SMs + b on 124 SMs (green)");
  EXPECT_EQ(split({"a", "b"}, {1, 1000}, 0), "a on 12 SMs + b on 120 SMs (green)");
}

TEST(Green, ARemainderSmallerThanAGroupNeverStandsAlone) {
  const auto pair = on_green(card(132, 16), Names{"a", "b"}, std::vector{1.0, 1000.0}, 0);
  EXPECT_EQ(pair.value().members[0].sms, 12);
}

TEST(Green, HasNoSplitForMoreMembersThanGroups) {
  const Names names{"a", "b", "c"};
  for (const GpuInfo& gpu : {card(16, 2), card(132, 0, 0)}) {
    EXPECT_FALSE(on_green(gpu, names, std::vector{1.0, 1.0, 1.0}, 0));
    EXPECT_TRUE(all_splits(gpu, names).empty());
  }
}

TEST(Green, ListsEverySplitOnce) {
  // Either may hold the remainder, and gets 1 to 14 of the 15 groups with it.
  EXPECT_EQ(all_splits(card(), Names{"a", "b"}).size(), 2 * 14);
  // With no remainder, 3 members are 2 cuts in the 7 gaps between 8 groups.
  const auto triples = all_splits(card(64, 8), Names{"a", "b", "c"});
  EXPECT_EQ(triples.size(), 21);
  EXPECT_EQ(std::set(triples.begin(), triples.end()).size(), 21);
}

TEST(Green, KnowsAnEvenSplit) {
  const SmLayout layout = card().sms;
  EXPECT_TRUE(is_even(green({{"a", 64}, {"b", 68, true}}), layout));
  EXPECT_FALSE(is_even(green({{"a", 56}, {"b", 76, true}}), layout));
  EXPECT_FALSE(is_even(on_streams(card(), Names{"a", "b"}), layout));
}

TEST(Green, RefusesWhatTheDriverDoesNotOffer) {
  for (const Configuration& impossible :
       {green({{"a", 66}, {"b", 66}}), green({{"a", 64}, {"b", 64}}), green({{"a", 0}, {"b", 8}}),
        green({{"a", 20, true}, {"b", 20, true}}), green({{"a", 4, true}, {"b", 8}})}) {
    EXPECT_THAT(error_of(Fault::machine, [&] { return place(impossible, card()); }),
                HasSubstr("15 groups of 8 SMs and a remainder of 12"))
        << describe(impossible);
  }
  EXPECT_THAT(
      error_of(Fault::machine, [] { return place(green({{"a", 8}, {"b", 8}}), card(132, 0, 0)); }),
      AllOf(HasSubstr("no green contexts: too old"), HasSubstr("--mechanism streams")));
}

int between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

GpuInfo any_card() {
  const int group_sms = *rc::gen::element(2, 4, 8);
  const int groups = between(4, 16);
  return card(groups * group_sms + between(0, 2 * group_sms), groups, group_sms);
}

Names first_names(int count) {
  Names names{"d", "a", "c", "b"};
  names.resize(count);
  return names;
}

RC_GTEST_PROP(Green, PlacementsAreDisjointFillTheGpuAndGiveTheSmsNamed, ()) {
  const GpuInfo gpu = any_card();
  const auto splits = all_splits(gpu, first_names(between(2, 3)));
  const Configuration chosen = *rc::gen::elementOf(splits);
  const std::vector<Placement> placements = place(chosen, gpu);
  // The last entry stands for the remainder.
  std::vector<int> users(gpu.sms.groups + 1);
  for (std::size_t i = 0; i < placements.size(); ++i) {
    const Placement& placement = placements[i];
    RC_ASSERT(placement.confined());
    for (int group = 0; group < placement.groups; ++group) {
      ++users.at(placement.first_group + group);
    }
    users.back() += placement.remainder ? 1 : 0;
    RC_ASSERT(chosen.members[i].sms == placement.groups * gpu.sms.group_sms +
                                           (placement.remainder ? gpu.sms.remainder_sms() : 0));
  }
  std::vector<int> once(gpu.sms.groups, 1);
  once.push_back(gpu.sms.remainder_sms() > 0 ? 1 : 0);
  RC_ASSERT(users == once);
}

RC_GTEST_PROP(Green, NoOfferedSplitIsNearerToTheShares, ()) {
  const GpuInfo gpu = any_card();
  const Names names = first_names(between(2, 4));
  std::vector<double> shares;
  double sum = 0;
  while (shares.size() < names.size()) {
    sum += shares.emplace_back(between(1, 20));
  }
  const std::size_t holder = between(0, static_cast<int>(names.size()) - 1);
  const auto distance = [&](const Configuration& candidate) {
    double squares = 0;
    for (std::size_t i = 0; i < names.size(); ++i) {
      const double off =
          candidate.members[*candidate.find(names[i])].sms - gpu.sms.total * shares[i] / sum;
      squares += off * off;
    }
    return squares;
  };
  const Configuration chosen = on_green(gpu, names, shares, holder).value();
  const auto splits = all_splits(gpu, names);
  const std::size_t position = *chosen.find(names[holder]);
  const bool listed = chosen.members[position].sms > gpu.sms.remainder_sms();
  RC_ASSERT(std::ranges::count(splits, chosen) == (listed ? 1 : 0));
  RC_ASSERT(std::ranges::none_of(splits, [&](const Configuration& other) {
    return other.members[position].remainder == chosen.members[position].remainder &&
           distance(other) < distance(chosen) - 1e-6;
  }));
}

TEST(Solo, TheWholeGpuNeedsNoGreenContext) {
  const GpuInfo gpu = card(132, 0, 0);
  EXPECT_THAT(place(alone(gpu, "a"), gpu), ElementsAre(Placement{}));
}

TEST(Solo, AMemberOfAPairHasTheSameSmsAlone) {
  for (const Configuration& pair : all_splits(card(), Names{"a", "b"})) {
    for (std::size_t i = 0; i < 2; ++i) {
      EXPECT_THAT(place(alone(card(), pair.members[i]), card()),
                  ElementsAre(place(pair, card())[i]));
    }
  }
}

TEST(Streams, ShareTheWholeGpuAndFavourOne) {
  GpuInfo gpu = card();
  gpu.connections = 32;
  Configuration pair = on_streams(gpu, Names{"b", "a"}, "b");
  EXPECT_EQ(pair.connections, 32);
  EXPECT_EQ(pair, on_streams(gpu, Names{"a", "b"}, "b"));
  EXPECT_THAT(place(pair, gpu), ElementsAre(Placement{}, Placement{.priority = 1}));
  pair.members[0].priority = 3;
  EXPECT_THAT(error_of(Fault::machine, [&] { return place(pair, gpu); }),
              HasSubstr("no stream priority 3 -> use 0 to 2"));
}

TEST(Mechanisms, ThoseForProcessesDoNotRunKernels) {
  const Configuration pair = configure(card(), Mechanism::mig, {{"a", 60}, {"b", 60}});
  EXPECT_THAT(error_of(Fault::machine, [&] { return place(pair, card()); }),
              HasSubstr("cannot be run under mig"));
}

}  // namespace
}  // namespace cowatt
