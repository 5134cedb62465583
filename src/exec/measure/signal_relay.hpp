#pragma once

#include <csignal>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "exec/process.hpp"

namespace cowatt {

/// The words that run `line` in a shell that no relayed signal ends before the program that it is
/// waiting for, which may want to save its work.
[[nodiscard]] std::vector<std::string> patient_shell(const std::string& line);

/// While it lives, INT, TERM, HUP, QUIT, USR1 and USR2 do not end this process, and reach its
/// command exactly once. There can be only one.
///
/// The command stays in this process's group, so that the terminal and job control treat it as
/// ever. A signal to the whole group then reaches it unaided, but looks like any other from here.
/// So an idle child stands by as a witness: if the signal ended it, the command has it too.
class SignalRelay {
 public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  /// Whether any of them but USR1 and USR2 has come.
  [[nodiscard]] static bool interrupted();

  /// Starts the command, unless `interrupted`. A shell passes no signal on, so with `is_shell` its
  /// descendants get them too.
  [[nodiscard]] std::optional<Process> start(const Launch& launch, bool is_shell);
  /// Call before the command is reaped, and its number can be reused.
  void forget();

 private:
  void post_witness();
  void relay(int number);

  std::map<int, struct sigaction> earlier_;
  PipeEnds lifeline_ = open_pipe();
  std::optional<Process> witness_;
  std::mutex mutex_;
  int pid_ = 0;
  bool is_shell_ = false;
  std::jthread thread_;
};

}  // namespace cowatt
