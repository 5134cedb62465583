#include "exec/mps_daemon.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "core/error.hpp"
#include "core/temporary_folder.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "device/monitor.hpp"
#include "exec/census.hpp"

namespace cowatt {
namespace {

namespace fs = std::filesystem;

/// Its standard input is the lifeline. The text does not name cowatt, so that `pkill -f cowatt`
/// spares it. `quit` lets attached clients finish, and is repeated in case the daemon was not yet
/// listening. A daemon that does not end is killed, but only once no process has been seen for a
/// while that was given its folder as a client.
constexpr const char* kGuard = R"sh(
trap '' HUP INT TERM
folder=$CUDA_MPS_PIPE_DIRECTORY
(
  trap - HUP TERM
  nvidia-cuda-mps-control -f
  : >"$folder/ended"
) </dev/null >"$folder/output" 2>&1 &
daemon=$!
while read -r _; do :; done
running() { kill -0 $daemon && [ ! -e "$folder/ended" ]; }
has_clients() {
  for file in $(grep -lszxF "CUDA_MPS_PIPE_DIRECTORY=$folder" /proc/[0-9]*/environ); do
    grep -qszxF "CUDA_MPS_LOG_DIRECTORY=$folder" "$file" || { [ -e "$file" ] && return; }
  done
  false
}
while running && ! echo quit | nvidia-cuda-mps-control; do sleep 0.1; done &
naps=0 unused=0
while running && [ $unused -lt 5 ]; do
  if [ $((naps += 1)) -lt 50 ]; then
    sleep 0.02
  else
    sleep 1
    if has_clients; then unused=0; else unused=$((unused + 1)); fi
  fi
done
rm -rf "$folder"
[ $unused -lt 5 ] || kill -KILL 0
)sh";

constexpr double kPatienceS = 10;

}  // namespace

std::optional<MpsControl> site_mps() {
  const char* named = std::getenv(kMpsPipeVariable);
  MpsControl control(named != nullptr ? named : "/tmp/nvidia-mps");
  std::error_code ignored;
  if (fs::exists(control.pipe_folder() / "control", ignored) && control.ask("get_server_list")) {
    return control;
  }
  return std::nullopt;
}

MpsDaemon::MpsDaemon(std::string uuid) : uuid_(std::move(uuid)), control_(site_mps()) {
  if (!control_) {
    start();
  }
}

void MpsDaemon::start() {
  if (!find_program(kMpsProgram)) {
    throw Error(Fault::machine, fmt::format("{} is not in PATH", kMpsProgram),
                "install the driver's compute utilities, or use time-slicing");
  }
  const fs::path folder = make_temporary_folder("cowatt-mps");
  PipeEnds line = open_pipe();
  control_.emplace(folder);
  Variables variables = mps_variables(folder, uuid_, {});
  variables["CUDA_MPS_LOG_DIRECTORY"] = folder.string();
  variables["CUDA_MPS_PROTOCOL_VERSION"] = std::nullopt;
  guard_.emplace(Launch{
      .words = {"/bin/sh", "-c", kGuard},
      .variables = std::move(variables),
      .folder = "/",
      .descriptors = {{0, line.reading.number()}, {1, Launch::kNowhere}, {2, Launch::kNowhere}},
      .own_session = true});
  lifeline_ = std::move(line.writing);

  HostClock clock;
  const double end_s = clock.now_s() + kPatienceS;
  while (!fs::exists(folder / "control") || !control_->ask("get_server_list")) {
    if (fs::exists(folder / "ended") || clock.now_s() > end_s) {
      std::string output;
      Descriptor(folder / "output", O_RDONLY | O_CREAT).read_into(output, 0);
      lifeline_ = {};
      guard_->wait_for(1);
      throw Error(Fault::machine,
                  fmt::format("the MPS daemon did not start: {}",
                              trim(output).empty() ? "it gave no reason" : excerpt(trim(output))),
                  "check that 'nvidia-cuda-mps-control -f' runs, or use time-slicing");
    }
    clock.sleep_s(0.005);
  }
}

MpsDaemon::~MpsDaemon() {
  lifeline_ = {};
  if (guard_) {
    guard_->wait_for(kPatienceS);
  }
}

std::optional<double> MpsDaemon::imposed_share_pct() const {
  if (own()) {
    return std::nullopt;
  }
  const auto share =
      parse_number(control_->ask("get_default_active_thread_percentage").value_or(""));
  return share > 0 && share < 100 ? share : std::nullopt;
}

void MpsDaemon::renew_servers() const {
  if (own()) {
    for (const int server : control_->state().value_or(MpsState{}).servers) {
      static_cast<void>(control_->ask(fmt::format("shutdown_server {}", server)));
    }
  }
}

bool release_clients(const MpsControl& control, const std::set<int>& pids) {
  const auto state = control.state();
  if (!state) {
    // A daemon that is gone has no clients to protect; one that is silent may have.
    std::error_code ignored;
    return !fs::exists(control.pipe_folder() / "control", ignored) ||
           fs::exists(control.pipe_folder() / "ended", ignored);
  }
  if (state->faulted) {
    return true;  // No client has work on the GPU.
  }
  bool released = true;
  for (const auto& [client, server] : state->clients) {
    if (pids.contains(client) && !control.terminate_client(server, client)) {
      // It may have ended by itself meanwhile.
      released = released && !control.state().value_or(*state).clients.contains(client);
    }
  }
  return released;
}

std::optional<Exit> end_safely(Process& process, const MpsControl* control, double grace_s) {
  HostClock clock;
  for (const int number : {SIGTERM, SIGKILL}) {
    const std::set<int> family = Census().family(process.pid());
    if (control != nullptr && !family.empty() && !release_clients(*control, family)) {
      return std::nullopt;
    }
    for (const int pid : family) {
      kill(pid, number);
    }
    const double end_s = clock.now_s() + grace_s;
    while (clock.now_s() < end_s && !(process.poll() && Census().family(process.pid()).empty())) {
      clock.sleep_s(0.02);
    }
  }
  return process.wait();
}

}  // namespace cowatt
