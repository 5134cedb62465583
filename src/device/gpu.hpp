#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/trial.hpp"
#include "device/clock.hpp"
#include "device/compute.hpp"
#include "device/kernel.hpp"
#include "device/sensors.hpp"

namespace cowatt {

/// How the driver cuts the SMs into its smallest equal groups, of which partitions are made.
struct SmLayout {
  int total = 0;
  /// 0 where there are no green contexts; `why_none` then gives the reason.
  int groups = 0;
  int group_sms = 0;
  std::string why_none;

  [[nodiscard]] int remainder_sms() const { return groups > 0 ? total - groups * group_sms : 0; }
};

struct GpuInfo {
  std::string name;
  std::string uuid;
  std::string driver;
  /// Compute capability times ten.
  int architecture = 0;
  double memory_bytes = 0;
  double l2_bytes = 0;
  SmLayout sms;
  /// The highest stream priority; 0 is normal.
  int top_priority = 0;
  /// Hardware work queues, where they were set.
  std::optional<int> connections;
  /// A MIG instance, whose sensors are those of the whole card.
  bool mig = false;
  /// Of the figures taken on it.
  Origin origin = Origin::measured;
};

/// Where a lane runs: on a run of SM groups and perhaps the remainder, or with neither, anywhere.
struct Placement {
  int first_group = 0;
  int groups = 0;
  bool remainder = false;
  int priority = 0;

  [[nodiscard]] bool confined() const { return groups > 0 || remainder; }
  bool operator==(const Placement&) const = default;
};

/// A point on a lane's curve of work done since its start, on the GPU's `Clock`.
struct Milestone {
  double time_s = 0;
  double iterations = 0;
};

/// A stream that repeats one kernel in the background. Destroying it lets queued work finish.
class Lane {
 public:
  static constexpr std::int64_t kEndless = std::numeric_limits<std::int64_t>::max();

  virtual ~Lane() = default;

  /// The SMs that the driver granted.
  [[nodiscard]] virtual int sms() const = 0;

  /// Runs `iterations` or until `stop`, and forgets any earlier run. The lane must not be busy.
  virtual void start(std::int64_t iterations) = 0;
  /// Queues no more work. A few milliseconds of it may still be under way.
  virtual void stop() = 0;
  /// Throws what went wrong in the background: `Stuck`, or an error from the driver.
  [[nodiscard]] virtual bool busy() = 0;

  /// Iterations done or under way: the count that the lane would end with if stopped now.
  [[nodiscard]] virtual std::int64_t iterations() = 0;
  /// In order, from the start. Work between two milestones may be taken as even. On a real GPU
  /// many are one iteration apart.
  [[nodiscard]] virtual std::vector<Milestone> milestones() = 0;
};

/// One GPU, real or simulated. Kernels and lanes must not outlive it.
class Gpu {
 public:
  virtual ~Gpu() = default;

  [[nodiscard]] virtual const GpuInfo& info() const = 0;
  [[nodiscard]] virtual Clock& clock() = 0;
  [[nodiscard]] virtual Sensors& sensors() = 0;

  /// Null on a simulated GPU, which runs `stand_in` kernels instead.
  [[nodiscard]] virtual Compute* compute() = 0;
  [[nodiscard]] virtual std::unique_ptr<Kernel> stand_in(const Demand& /*demand*/) {
    return nullptr;
  }

  /// Prepares `kernel` for `placement`, which runs it a few times. No other lane may be busy.
  [[nodiscard]] virtual std::unique_ptr<Lane> open_lane(const Placement& placement,
                                                        Kernel& kernel) = 0;

  /// False after a kernel has faulted or got stuck.
  [[nodiscard]] virtual bool usable() = 0;
};

}  // namespace cowatt
