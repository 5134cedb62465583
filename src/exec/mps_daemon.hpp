#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "exec/mps_control.hpp"
#include "exec/process.hpp"
#include "sharing/mps.hpp"

namespace cowatt {

/// The daemon that CUDA programs started from here would join, if one answers.
[[nodiscard]] std::optional<MpsControl> site_mps();

/// MPS on one GPU: the site's daemon if there is one, or else a private one.
///
/// A private daemon runs under a guard, which outlives this process whatever ends it. The guard
/// quits the daemon and removes its folder once this object and every holder of `lifeline` are
/// gone.
class MpsDaemon {
 public:
  /// Throws a machine error if there is no daemon and none can be started.
  explicit MpsDaemon(std::string uuid);
  MpsDaemon(const MpsDaemon&) = delete;
  MpsDaemon& operator=(const MpsDaemon&) = delete;
  /// Waits a few seconds for a private daemon to end.
  ~MpsDaemon();

  [[nodiscard]] bool own() const { return guard_.has_value(); }
  [[nodiscard]] const MpsControl& control() const { return *control_; }
  [[nodiscard]] Variables variables(const MpsClient& client = {}) const {
    return mps_variables(control_->pipe_folder(), uuid_, client);
  }
  /// A descriptor for a process that may start clients after this one has died, or
  /// `Launch::kNowhere`. Clients that have attached need none.
  [[nodiscard]] int lifeline() const { return lifeline_.number(); }

  /// The share that the site gives every client, if it is below 100%.
  [[nodiscard]] std::optional<double> imposed_share_pct() const;
  /// Shuts a private daemon's servers down, so that the next client gets a new one. They must have
  /// no client. It leaves the site's alone.
  void renew_servers() const;

 private:
  void start();

  std::string uuid_;
  std::optional<MpsControl> control_;
  Descriptor lifeline_;
  std::optional<Process> guard_;
};

/// Has MPS let go of the clients among `pids`. True if they can now be killed without harm to other
/// clients.
[[nodiscard]] bool release_clients(const MpsControl& control, const std::set<int>& pids);

/// Ends `process`, which leads a session, and all that it started: MPS clients are released first,
/// then all get SIGTERM and, after `grace_s`, SIGKILL. If MPS does not let go, nothing is killed
/// and the result is empty.
std::optional<Exit> end_safely(Process& process, const MpsControl* control, double grace_s = 5);

}  // namespace cowatt
