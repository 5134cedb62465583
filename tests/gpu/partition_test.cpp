#include <gtest/gtest.h>

#include <set>

#include "exec/team.hpp"
#include "gpu/real_gpu.hpp"
#include "sharing/green.hpp"
#include "sharing/streams.hpp"
#include "workloads/device_array.hpp"
#include "workloads/images.hpp"

namespace cowatt {

EmbeddedImages test_images();

namespace {

/// Records the ids of the SMs that it runs on.
class SmRecorder final : public Kernel {
 public:
  explicit SmRecorder(Compute& compute) : compute_(compute) {}

  void enqueue(Stream& stream) override {
    launch(stream, flag_, cover(4096, 1, 512), flags_.data());
  }
  void reset() override {
    compute_.stream().set_bytes(flags_.data(), 0, flags_.bytes());
    compute_.wait();
  }
  std::optional<std::string> check() override { return std::nullopt; }

  [[nodiscard]] std::set<std::size_t> seen() const {
    std::set<std::size_t> ids;
    const auto flags = flags_.read();
    for (std::size_t id = 0; id < flags.size(); ++id) {
      if (flags[id] != 0) {
        ids.insert(id);
      }
    }
    return ids;
  }

 private:
  Compute& compute_;
  std::unique_ptr<Module> module_ = compute_.load(test_images().at("sm_ids"));
  Function flag_ = module_->function("flag_sm", 0);
  DeviceArray<unsigned> flags_{compute_, 1024};
};

class Partitions : public test::RealGpu {
 protected:
  static void add_recorders(Rig& rig, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      rig.add({.name = name,
               .set_up = [](Compute& compute) { return std::make_unique<SmRecorder>(compute); }});
    }
  }

  /// Runs the members together, as a trial does, and gives the SMs that each was seen on.
  std::vector<std::set<std::size_t>> record(Rig& rig, const Configuration& configuration) {
    Team team(rig, configuration);
    team.start();
    gpu().clock().sleep_s(0.02);
    team.finish();
    std::vector<std::set<std::size_t>> ids;
    ids.reserve(configuration.members.size());
    for (const Member& member : configuration.members) {
      ids.push_back(dynamic_cast<SmRecorder&>(rig.kernel(member.workload)).seen());
    }
    return ids;
  }
};

TEST_F(Partitions, GreenMembersRunOnDisjointSmsOfTheGrantedCount) {
  if (info().sms.groups < 4) {
    GTEST_SKIP() << info().sms.why_none;
  }
  const std::vector<std::string> names{"a", "b", "c", "d"};
  Rig rig(gpu());
  add_recorders(rig, names);
  std::vector<std::vector<double>> splits{{1, 1, 1}, {1, 2, 5}, {1, 1, 1, 1}, {4, 1, 3, 2}};
  for (int groups = 1; groups <= info().sms.groups; ++groups) {
    const double sms = groups * info().sms.group_sms;
    splits.push_back({sms, info().sms.total - sms});
  }
  for (const auto& shares : splits) {
    const auto configuration = on_green(info(), std::span(names).first(shares.size()), shares, 1);
    ASSERT_TRUE(configuration);
    SCOPED_TRACE(describe(*configuration));
    const auto ids = record(rig, *configuration);
    std::set<std::size_t> all;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      EXPECT_EQ(ids[i].size(), configuration->members[i].sms);
      for (const std::size_t id : ids[i]) {
        EXPECT_TRUE(all.insert(id).second) << "two members ran on SM " << id;
      }
    }
    EXPECT_EQ(all.size(), info().sms.total);
  }
}

TEST_F(Partitions, StreamsShareEverySm) {
  const std::vector<std::string> names{"a", "b"};
  Rig rig(gpu());
  add_recorders(rig, names);
  for (const auto& ids : record(rig, on_streams(info(), names, "a"))) {
    EXPECT_EQ(ids.size(), info().sms.total);
  }
}

}  // namespace
}  // namespace cowatt
