#include "exec/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "device/clock.hpp"

namespace cowatt {
namespace {

std::vector<std::string> environment_with(const Variables& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) {
      entries.emplace_back(text);
    }
  }
  for (const auto& [name, value] : changes) {
    if (value) {
      entries.push_back(name + '=' + *value);
    }
  }
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

Error launch_failure(const Launch& launch) {
  const int number = errno;
  const std::string cause =
      fmt::format("cannot run '{}': {}", excerpt(launch.words.front()), errno_text());
  if (number == EAGAIN || number == ENOMEM || number == EMFILE || number == ENFILE) {
    return {Fault::machine, cause, "free some memory, or raise the limits that 'ulimit -a' shows"};
  }
  if (std::error_code ignored;
      !launch.folder.empty() && !std::filesystem::is_directory(launch.folder, ignored)) {
    return {Fault::input, fmt::format("there is no folder {}", display_name(launch.folder)),
            "create it, or name another"};
  }
  return {Fault::input, cause,
          number == E2BIG ? "shorten the command, or move it into a script"
                          : "check its name, that it is in PATH, and that it is executable"};
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
}

}  // namespace

Process::Process(const Launch& launch) {
  // Whoever started this program may have left it deaf to its children's exit statuses.
  if (struct sigaction now = {};
      sigaction(SIGCHLD, nullptr, &now) == 0 && now.sa_handler == SIG_IGN) {
    std::signal(SIGCHLD, SIG_DFL);
  }
  const std::vector<std::string> environment = environment_with(launch.variables);
  const std::vector<char*> arguments = pointers_to(launch.words);
  const std::vector<char*> entries = pointers_to(environment);
  std::vector<Descriptor> copies;
  copies.reserve(launch.descriptors.size());

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, ours] : launch.descriptors) {
    if (ours == Launch::kNowhere) {
      posix_spawn_file_actions_addopen(&actions, theirs, "/dev/null", O_RDWR, 0);
    } else {
      // A copy above all the child's numbers cannot be overwritten before its turn.
      copies.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, launch.descriptors.rbegin()->first + 1));
      posix_spawn_file_actions_adddup2(&actions, copies.back().number(), theirs);
    }
  }
  if (!launch.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, launch.own_session
                                            ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID
                                            : POSIX_SPAWN_SETSIGMASK);
  const bool copied = std::ranges::all_of(copies, &Descriptor::operator bool);
  const int failure = copied ? posix_spawnp(&pid_, arguments.front(), &actions, &attributes,
                                            arguments.data(), entries.data())
                             : EMFILE;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    errno = failure;
    throw launch_failure(launch);
  }
}

Process::~Process() { reap(WNOHANG); }

void Process::signal(int number) const {
  if (!exit_) {
    kill(pid_, number);
  }
}

void Process::reap(int flags) {
  while (!exit_) {
    int status = 0;
    rusage usage{};
    const pid_t ended = wait4(pid_, &status, flags, &usage);
    if (ended == 0) {
      return;
    }
    if (ended > 0) {
      const int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      exit_ = {.code = number != 0 ? 128 + number : WEXITSTATUS(status),
               .signal = number,
               .cpu_s = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
               .peak_host_bytes = 1024 * static_cast<double>(usage.ru_maxrss)};
    } else if (errno != EINTR) {
      exit_ = {.code = 255};  // Another part of the program took its status.
    }
  }
}

std::optional<Exit> Process::poll() {
  reap(WNOHANG);
  return exit_;
}

Exit Process::wait() {
  reap(0);
  return *exit_;
}

std::optional<Exit> Process::wait_for(double seconds) {
  HostClock clock;
  const double end_s = clock.now_s() + seconds;
  for (double nap_s = 1e-4; !poll() && clock.now_s() < end_s; nap_s = std::min(2 * nap_s, 0.01)) {
    clock.sleep_s(nap_s);
  }
  return exit_;
}

Answer ask_program(Launch launch, const std::string& input, double timeout_s) {
  PipeEnds in = open_pipe();
  PipeEnds out = open_pipe();
  // Written before the program exists, so that its early end cannot raise SIGPIPE here.
  static_cast<void>(in.writing.write(input));
  in.writing = {};
  launch.descriptors = {
      {0, in.reading.number()}, {1, out.writing.number()}, {2, out.writing.number()}};
  launch.own_session = true;
  Process process(launch);
  out.writing = {};

  Answer answer;
  HostClock clock;
  const double end_s = clock.now_s() + timeout_s;
  while (clock.now_s() < end_s && out.reading.read_into(answer.output, end_s - clock.now_s())) {
  }
  answer.exit = process.wait_for(end_s - clock.now_s());
  if (!answer.exit) {
    kill(-process.pid(), SIGKILL);
    process.wait();
  }
  return answer;
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    const std::filesystem::path file = std::filesystem::path(folder.empty() ? "." : folder) / name;
    if (std::error_code ignored;
        access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file, ignored)) {
      return std::filesystem::absolute(file);
    }
  }
  return std::nullopt;
}

}  // namespace cowatt
