#include "queue/keeper.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "exec/census.hpp"
#include "exec/mps_daemon.hpp"

namespace cowatt::queue {
namespace {

constexpr int kLifeline = 8;
/// Its arguments are the shell, the command and the log's name. Without the subshell, dash would
/// move its own descriptors while the job runs.
constexpr const char* kKeeper = R"sh(printf 'pid\t%s\t%s\n' "$3" $$ >&9
(exec "$1" -c -- "$2" 8>&- 9>&-)
code=$?
printf 'exit\t%s\t%s\n' "$3" $code >&9
exit $code)sh";

constexpr double kGraceS = 5;
constexpr double kCheckS = 0.05;

const char* shell() {
  static const char* const chosen = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  return chosen;
}

}  // namespace

Keeper::Keeper(Journal& journal, const Record& record, const std::string& command,
               Variables variables, int lifeline)
    : journal_(journal), log_(record.log) {
  const Descriptor output(journal.folder() / log_, O_WRONLY | O_CREAT | O_APPEND);
  // The lock passes to the job, and so tells a later cowatt that it still runs.
  static_cast<void>(output.try_lock());
  journal.start(record);
  pid_ = process_
             .emplace(Launch{.words = {"/bin/sh", "-c", kKeeper, "job", shell(), command, log_},
                             .variables = std::move(variables),
                             .descriptors = {{0, Launch::kNowhere},
                                             {1, output.number()},
                                             {2, output.number()},
                                             {kLifeline, lifeline},
                                             {Journal::kKeepersDescriptor, journal.descriptor()}},
                             .own_session = true})
             .pid();
  if (!record.pipe_folder.empty()) {
    control_.emplace(record.pipe_folder);
  }
}

Keeper::Keeper(Journal& journal, const Record& record)
    : journal_(journal),
      log_(record.log),
      record_(&record),
      pid_(journal.keeper_lives(record) ? record.pid : 0),
      stopped_(record.stopped) {
  if (!record.pipe_folder.empty() && !record.released) {
    control_.emplace(record.pipe_folder);
  }
}

void Keeper::stop(State state) {
  if (!stopped_ && pid_ > 0 && !keeper_gone()) {
    stopped_ = state;
    journal_.stop(log_, state);
  }
}

bool Keeper::keeper_gone() {
  if (process_) {
    exit_ = process_->poll();
    return exit_.has_value();
  }
  // In this order, since the exit code is written before the log is let go.
  const bool held = journal_.held(*record_);
  journal_.refresh();
  if (record_->exit_code) {
    exit_ = {.code = *record_->exit_code};
  }
  return exit_ || !held;
}

bool Keeper::may_kill(const Neighbours& neighbours) {
  // The earlier cowatt may have asked already, and MPS must not be asked twice.
  const bool may_ask = record_ == nullptr || !record_->stopped;
  if (!control_ || (may_ask && release_clients(*control_, doomed_))) {
    return true;
  }
  const auto state = control_->state();
  forced_ = state ? std::ranges::all_of(state->clients,
                                        [&](const auto& client) {
                                          return doomed_.contains(client.first) ||
                                                 neighbours.doomed.contains(client.first);
                                        })
                  : neighbours.none_to_spare;
  return forced_;
}

bool Keeper::press(double now_s, const Neighbours& neighbours) {
  const Census census;
  doomed_.merge(census.family(pid_));
  std::erase_if(doomed_, [&](int pid) { return !census.has(pid); });
  if (doomed_.empty() || now_s < next_signal_s_) {
    return doomed_.empty();
  }
  if (signals_sent_ == 2) {
    return true;  // What SIGKILL does not end is held by the kernel.
  }
  stuck_ = !may_kill(neighbours);
  next_signal_s_ = now_s + (stuck_ ? 1 : kGraceS);
  if (!stuck_) {
    if (control_ && signals_sent_ == 0) {
      journal_.release(log_);
    }
    for (const int pid : doomed_) {
      // The keeper is left to write the exit code.
      if (signals_sent_ > 0 || pid != pid_) {
        kill(pid, signals_sent_ == 0 ? SIGTERM : SIGKILL);
      }
    }
    ++signals_sent_;
  }
  return false;
}

bool Keeper::over(double now_s, const Neighbours& neighbours) {
  if (process_ && !stopped_ && (!keeper_gone() || exit_->signal == 0)) {
    return exit_.has_value();
  }
  if (now_s < next_check_s_) {
    return false;
  }
  next_check_s_ = now_s + kCheckS;
  // A job whose keeper was killed is ended too, or it could run twice at once.
  const bool ending = pid_ > 0 && (stopped_ || process_);
  const bool cleared = !ending || press(now_s, neighbours);
  return keeper_gone() && cleared;
}

}  // namespace cowatt::queue
