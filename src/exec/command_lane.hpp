#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "exec/mps_control.hpp"
#include "exec/process.hpp"
#include "workloads/user/progress_reader.hpp"
#include "workloads/workload.hpp"

namespace cowatt {

/// Runs a command again and again, whatever the limit given to `start`, and counts its units of
/// work. If those are whole runs, `stop` lets the last one finish. Otherwise it ends the command in
/// mid-run through `end_safely`, as the destructor always does.
///
/// The first milestone is the launch if whole runs are counted, and otherwise the first match.
class CommandLane final : public Lane {
 public:
  /// It fails if it makes no progress for `timeout_s`. `mps` is the daemon that it may join.
  CommandLane(Command command, double timeout_s, std::optional<MpsControl> mps);
  CommandLane(const CommandLane&) = delete;
  CommandLane& operator=(const CommandLane&) = delete;
  ~CommandLane() override;

  [[nodiscard]] int sms() const override { return 0; }
  void start(std::int64_t iterations) override;
  void stop() override;
  [[nodiscard]] bool busy() override;
  [[nodiscard]] std::int64_t iterations() override;
  [[nodiscard]] std::vector<Milestone> milestones() override;

  /// How many runs have ended by themselves since `start`.
  [[nodiscard]] int runs() const { return runs_; }

 private:
  void repeat();
  void run_once(ProgressReader& reader);
  /// Reads until the process ends, the run is cut short or the timeout passes.
  void follow(Process& process, const Descriptor& output, ProgressReader& reader);
  void end(Process& process) const;
  void note(const std::vector<Milestone>& found);
  void join();

  Command command_;
  double timeout_s_;
  std::optional<MpsControl> mps_;
  double last_progress_s_ = 0;

  std::mutex mutex_;
  std::vector<Milestone> milestones_;
  std::atomic<int> runs_ = 0;
  std::atomic<bool> stopping_ = false;
  /// Whether to stop without waiting for the run to finish.
  std::atomic<bool> cutting_ = false;
  std::atomic<bool> running_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace cowatt
