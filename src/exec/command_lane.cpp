#include "exec/command_lane.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "core/text.hpp"
#include "core/text_file.hpp"
#include "exec/census.hpp"
#include "exec/mps_daemon.hpp"

namespace cowatt {
namespace {

constexpr double kPollS = 0.01;

/// Programs print each line at once to a terminal, but fill a buffer first for a pipe.
PipeEnds open_terminal() {
  Descriptor master(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  std::array<char, 128> name{};
  if (!master || grantpt(master.number()) != 0 || unlockpt(master.number()) != 0 ||
      ptsname_r(master.number(), name.data(), name.size()) != 0) {
    return open_pipe();
  }
  Descriptor slave(open(name.data(), O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!slave) {
    return open_pipe();
  }
  // Progress bars show nothing on a terminal of no size.
  const winsize size{.ws_row = 50, .ws_col = 200};
  ioctl(master.number(), TIOCSWINSZ, &size);
  return {std::move(master), std::move(slave)};
}

/// While the result lives, other workers hold back their requests to end a client.
Descriptor await_turn(const MpsControl& mps) {
  constexpr double kPatienceS = 20;
  Descriptor folder(open(mps.pipe_folder().c_str(), O_RDONLY | O_CLOEXEC));
  HostClock clock;
  for (const double end_s = clock.now_s() + kPatienceS;
       !folder.try_lock() && clock.now_s() < end_s;) {
    clock.sleep_s(kPollS);
  }
  return folder;
}

std::string last_words(const ProgressReader& reader) {
  const std::vector<std::string> lines = reader.tail();
  return lines.empty() ? "it printed nothing" : "its output ends: " + join(lines, " | ");
}

}  // namespace

CommandLane::CommandLane(Command command, double timeout_s, std::optional<MpsControl> mps)
    : command_(std::move(command)), timeout_s_(timeout_s), mps_(std::move(mps)) {}

CommandLane::~CommandLane() {
  cutting_ = stopping_ = true;
  join();
}

void CommandLane::stop() {
  stopping_ = true;
  cutting_ = !command_.progress.empty();
}

void CommandLane::join() {
  if (thread_.joinable()) {
    thread_.join();
  }
}

void CommandLane::start(std::int64_t /*iterations*/) {
  join();
  milestones_.clear();
  runs_ = 0;
  cutting_ = stopping_ = false;
  running_ = true;
  thread_ = std::thread([this] {
    try {
      repeat();
    } catch (...) {
      failure_ = std::current_exception();
    }
    running_ = false;
  });
}

void CommandLane::repeat() {
  ProgressReader reader(command_.progress);
  last_progress_s_ = HostClock().now_s();
  if (command_.progress.empty()) {
    note({{last_progress_s_, 0}});
  }
  while (!stopping_) {
    run_once(reader);
  }
}

void CommandLane::run_once(ProgressReader& reader) {
  PipeEnds output = open_terminal();
  const int writing = output.writing.number();
  // Python would still fill a buffer for a pipe within the line.
  Launch launch{.words = {"/bin/sh", "-c", command_.line},
                .variables = {{"PYTHONUNBUFFERED", "1"}},
                .folder = command_.folder,
                .descriptors = {{0, Launch::kNowhere}, {1, writing}, {2, writing}},
                .own_session = true};
  for (const auto& [name, value] : command_.variables) {
    launch.variables[name] = value;
  }
  const double began_s = HostClock().now_s();
  Process process(launch);
  output.writing = {};

  follow(process, output.reading, reader);
  const std::optional<Exit> exit = process.poll();
  const double ended_s = HostClock().now_s();
  end(process);
  if (stopping_) {
    return;
  }
  const bool counts_runs = command_.progress.empty();
  const std::string look = "make the progress pattern match what it prints";
  if (!exit) {
    throw Error(Fault::workload,
                fmt::format("{} for {:g} s; {}", counts_runs ? "it ran" : "it showed no progress",
                            timeout_s_, last_words(reader)),
                (counts_runs ? "give it a progress pattern" : look) + ", or raise --timeout");
  }
  note(reader.end_run());
  if (exit->code != 0) {
    throw Error(Fault::workload,
                fmt::format("it ended with status {}; {}", exit->code, last_words(reader)),
                "run it by itself to see why");
  }
  ++runs_;
  if (counts_runs) {
    note({{ended_s, static_cast<double>(runs_)}});
  } else if (last_progress_s_ <= began_s) {
    throw Error(Fault::workload,
                fmt::format("it ended without printing '{}'; {}", excerpt(command_.progress),
                            last_words(reader)),
                look + ", or give none to count whole runs");
  }
}

void CommandLane::follow(Process& process, const Descriptor& output, ProgressReader& reader) {
  HostClock clock;
  bool open = true;
  const auto read = [&](double seconds) {
    std::string text;
    open = output.read_into(text, seconds);
    note(reader.read(text, clock.now_s()));
    return open && !text.empty();
  };
  while (!cutting_ && !process.poll() && clock.now_s() < last_progress_s_ + timeout_s_) {
    if (open) {
      read(kPollS);
    } else {
      process.wait_for(kPollS);
    }
  }
  // What it left in the background may print without end.
  constexpr int kMostReads = 64;
  for (int reads = 0; reads < kMostReads && read(0); ++reads) {
  }
}

void CommandLane::end(Process& process) const {
  if (process.poll() && Census().family(process.pid()).empty()) {
    return;
  }
  const Descriptor turn = mps_ ? await_turn(*mps_) : Descriptor();
  if (!end_safely(process, mps_ ? &*mps_ : nullptr)) {
    throw Error(
        Fault::machine,
        fmt::format("MPS does not let go of it, so its process {} was left running", process.pid()),
        "killing it could harm other clients: wait for it to end, or end them first");
  }
}

void CommandLane::note(const std::vector<Milestone>& found) {
  const std::scoped_lock lock(mutex_);
  for (const Milestone& milestone : found) {
    // Lines that were read together have one time. A later milestone takes their work in.
    if (milestones_.empty() || milestone.time_s > milestones_.back().time_s) {
      milestones_.push_back(milestone);
      last_progress_s_ = milestone.time_s;
    }
  }
}

bool CommandLane::busy() {
  if (running_) {
    return true;
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return false;
}

std::int64_t CommandLane::iterations() {
  const std::scoped_lock lock(mutex_);
  return milestones_.empty() ? 0 : static_cast<std::int64_t>(milestones_.back().iterations);
}

std::vector<Milestone> CommandLane::milestones() {
  const std::scoped_lock lock(mutex_);
  return milestones_;
}

}  // namespace cowatt
