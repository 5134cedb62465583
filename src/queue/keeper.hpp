#pragma once

#include <optional>
#include <set>
#include <string>

#include "exec/mps_control.hpp"
#include "exec/process.hpp"
#include "queue/journal.hpp"

namespace cowatt::queue {

/// What a kill could harm, if MPS does not let go.
struct Neighbours {
  /// The processes of all jobs that are being ended.
  std::set<int> doomed;
  /// No daemon is the site's, and all jobs are being ended.
  bool none_to_spare = false;
};

/// The processes of one attempt. They run under a small shell in a session of its own, the keeper,
/// which writes the job's exit code to the journal even if cowatt has died.
class Keeper {
 public:
  /// Starts `command`, with its output in the log that `record` names. `lifeline` is held for as
  /// long as it runs. Throws if it cannot.
  Keeper(Journal& journal, const Record& record, const std::string& command, Variables variables,
         int lifeline);
  /// Takes over one that an earlier cowatt started. `record` must be the journal's own.
  Keeper(Journal& journal, const Record& record);

  [[nodiscard]] const std::string& log() const { return log_; }
  [[nodiscard]] bool adopted() const { return record_ != nullptr; }
  /// 0 if its processes cannot be found from this host.
  [[nodiscard]] int pid() const { return pid_; }

  /// Whether all is over. It also carries on an ending, so call it often.
  [[nodiscard]] bool over(double now_s, const Neighbours& neighbours);
  /// Once it is over; empty if it vanished.
  [[nodiscard]] const std::optional<Exit>& exit() const { return exit_; }

  /// Begins to end it, unless it has ended: MPS lets go of its clients, then all get SIGTERM and,
  /// 5 s later, SIGKILL.
  void stop(State state);
  [[nodiscard]] std::optional<State> stopped() const { return stopped_; }
  /// MPS has not let go. It is then killed only once the daemon has no client to spare.
  [[nodiscard]] bool stuck() const { return stuck_; }
  /// It came to that.
  [[nodiscard]] bool forced() const { return forced_; }

 private:
  [[nodiscard]] bool keeper_gone();
  /// Returns whether nothing is left to wait for.
  [[nodiscard]] bool press(double now_s, const Neighbours& neighbours);
  [[nodiscard]] bool may_kill(const Neighbours& neighbours);

  Journal& journal_;
  std::string log_;
  const Record* record_ = nullptr;
  std::optional<Process> process_;
  int pid_ = 0;
  std::optional<MpsControl> control_;
  std::optional<Exit> exit_;
  double next_check_s_ = 0;

  std::optional<State> stopped_;
  /// Its processes, with those that have left the session since the ending began.
  std::set<int> doomed_;
  int signals_sent_ = 0;
  double next_signal_s_ = 0;
  bool stuck_ = false;
  bool forced_ = false;
};

}  // namespace cowatt::queue
