#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>

#include "core/error.hpp"
#include "exec/mps_daemon.hpp"
#include "queue/attempt.hpp"
#include "queue/listener.hpp"
#include "queue/options.hpp"
#include "store/store.hpp"

namespace cowatt::queue {

/// MPS on one device. Where it does not work and was not asked for by name, it steps aside with a
/// warning, and jobs are time-sliced.
class StationMps {
 public:
  StationMps(const CardInfo& card, const Device& device, const Options& options, Say warn);

  [[nodiscard]] bool enabled() const { return enabled_; }
  /// Jobs have to wait until those that a fault reached are gone.
  [[nodiscard]] bool recovering() const { return faulted_since_s_ || distrusted_; }
  [[nodiscard]] bool site() const { return site_; }
  /// A client was killed that MPS had not let go, so a private daemon is to be replaced.
  void distrust() { distrusted_ = daemon_ && !site_; }

  /// Tests the shares that jobs ask for, and any that the site imposes. Call it before jobs start.
  /// With no store, it runs nothing on the GPU and no share passes.
  void vet_shares(std::set<int> shares_pct, Store* store);
  /// `wanted` without a share that has not passed.
  [[nodiscard]] MpsClient vetted(MpsClient wanted) const;

  /// The daemon for a job, started if need be; null if the job is to run without. A job that has
  /// the device to itself does so, unless it needs MPS's limits or the daemon is the site's.
  [[nodiscard]] const MpsDaemon* daemon_for(const MpsClient& client, bool exclusive);
  /// Quits a private daemon. The device must have no job.
  void close();

  /// Proves that jobs have attached, and notices faults. `at_once` if one of them has just failed.
  void watch(std::span<Attempt* const> residents, double now_s, bool at_once);

 private:
  void give_up(const Error& error);
  void recover(std::span<Attempt* const> residents, const std::optional<MpsState>& state,
               double now_s);

  const CardInfo& card_;
  std::string uuid_;
  const Options& options_;
  Say warn_;
  bool enabled_;
  bool site_ = false;
  bool distrusted_ = false;
  std::optional<MpsDaemon> daemon_;
  std::set<int> safe_shares_;
  double watched_s_ = 0;
  int silences_ = 0;
  std::optional<double> faulted_since_s_;
};

}  // namespace cowatt::queue
