#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/descriptor.hpp"
#include "core/shell.hpp"

namespace cowatt {

struct Launch {
  /// The program, which is looked for in this process's PATH, and its arguments.
  std::vector<std::string> words;
  Variables variables;
  /// Empty for the current one.
  std::filesystem::path folder;
  /// By the child's descriptor, this process's that it is to be, or `kNowhere` for /dev/null.
  /// 0, 1 and 2 are otherwise inherited.
  std::map<int, int> descriptors;
  /// In a session of its own it has no terminal, and Ctrl-C does not reach it.
  bool own_session = false;

  static constexpr int kNowhere = -1;
};

struct Exit {
  /// As a shell gives it: the status, or 128 plus the signal.
  int code = 0;
  /// The signal that ended it, or 0.
  int signal = 0;
  /// Of it and the descendants that it waited for: their sum, and the largest one's.
  double cpu_s = 0;
  double peak_host_bytes = 0;
};

/// A child process. Destroying this object leaves it running, since killing a GPU client can harm
/// others: see `end_safely`.
class Process {
 public:
  /// Throws an input error if the program or the folder is missing, and a machine error if the
  /// system has no room for a process.
  explicit Process(const Launch& launch);
  Process(Process&& other) noexcept
      : pid_(std::exchange(other.pid_, 0)), exit_(std::exchange(other.exit_, Exit{})) {}
  Process& operator=(Process&&) = delete;
  ~Process();

  [[nodiscard]] int pid() const { return pid_; }
  /// Does nothing once it has been seen to end.
  void signal(int number) const;

  [[nodiscard]] std::optional<Exit> poll();
  Exit wait();
  std::optional<Exit> wait_for(double seconds);

 private:
  void reap(int flags);

  int pid_ = 0;
  std::optional<Exit> exit_;
};

struct Answer {
  /// Empty if time ran out, and the program was killed.
  std::optional<Exit> exit;
  /// Its stdout and stderr together.
  std::string output;
};

/// Runs a short program that does not use the GPU, with a few lines of `input`.
[[nodiscard]] Answer ask_program(Launch launch, const std::string& input, double timeout_s);

/// The first executable file called `name` in PATH.
[[nodiscard]] std::optional<std::filesystem::path> find_program(const std::string& name);

}  // namespace cowatt
