#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "exec/channel.hpp"
#include "exec/mps_daemon.hpp"
#include "exec/rig.hpp"

namespace cowatt {

/// A child process that runs one workload, a kernel or a command, on orders from this one. It
/// stops by itself when this object goes or this process dies. Its errors are thrown here, with the
/// workload's name.
class Worker final : public Kernel {
 public:
  /// Starts the process, which sets `workload` up meanwhile. `mps` is null unless `variables` make
  /// it a client. `workload` may take `timeout_s` to make any progress.
  Worker(const Workload& workload, const Variables& variables, std::shared_ptr<const MpsDaemon> mps,
         double timeout_s);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() override;

  /// Waits until it is set up, and returns a kernel's source hash as `Rig::workload` would give it.
  std::string await(const Rig& rig);
  /// Once after `await`, while nothing else runs on the GPU.
  void prepare() { ask({"open"}); }
  /// A lane that keeps `worker` alive. A worker's lanes may be used one at a time.
  [[nodiscard]] static std::unique_ptr<Lane> lane_of(std::shared_ptr<Worker> worker, int sms);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Whether it is meant for MPS, and the daemon has not yet listed it or a process that it
  /// started. A process that cannot reach the daemon runs without it, silently.
  [[nodiscard]] bool outside_mps();
  /// Throws a workload error if it is.
  void demand_attached();
  /// How often its command has ended by itself.
  [[nodiscard]] std::int64_t runs() { return ask_number("runs"); }

  /// Only the child can.
  void enqueue(Stream& stream) override;
  void reset() override { ask({"reset"}); }
  [[nodiscard]] std::optional<std::string> check() override;
  [[nodiscard]] bool idempotent() const override { return idempotent_; }

 private:
  class RemoteLane;

  Message ask(const Message& request);
  [[nodiscard]] std::int64_t ask_number(const std::string& verb);
  /// `rig`, if any, can interrupt the wait.
  Message reply(const Rig* rig);

  std::string name_;
  bool is_command_;
  double timeout_s_;
  std::shared_ptr<const MpsDaemon> mps_;
  std::optional<Channel> channel_;
  std::optional<Process> process_;
  bool idempotent_ = true;
  bool attached_ = false;
  bool stuck_ = false;
};

}  // namespace cowatt
