#include "exec/measure/signal_relay.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "core/error.hpp"
#include "exec/census.hpp"

namespace cowatt {
namespace {

constexpr std::array kRelayed{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
/// How long the witness is given to die.
constexpr double kWitnessS = 0.25;

sem_t arrivals;
/// By signal, whether one awaits relaying, and whether that was typed at the terminal.
std::array<std::atomic<bool>, NSIG> pending;
std::array<std::atomic<bool>, NSIG> typed;
std::atomic<bool> end_asked = false;

void note_signal(int number, siginfo_t* info, void* /*context*/) {
  const int earlier = errno;
  if (number != SIGUSR1 && number != SIGUSR2) {
    end_asked = true;
  }
  typed[number] = info->si_code == SI_KERNEL && number != SIGHUP;
  pending[number] = true;
  sem_post(&arrivals);
  errno = earlier;
}

}  // namespace

std::vector<std::string> patient_shell(const std::string& line) {
  return {"/bin/sh", "-c", "trap : USR1 USR2; trap exit HUP INT QUIT TERM; " + line};
}

SignalRelay::SignalRelay() {
  sem_init(&arrivals, 0, 0);
  end_asked = false;
  post_witness();
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      sem_wait(&arrivals);
      for (const int number : kRelayed) {
        if (pending[number]) {
          relay(number);
        }
      }
    }
  });
  struct sigaction action = {};
  action.sa_sigaction = note_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int number : kRelayed) {
    // What nohup or a shell has told the process to ignore stays ignored, by the command too.
    if (sigaction(number, nullptr, &earlier_[number]) == 0 &&
        earlier_[number].sa_handler != SIG_IGN) {
      sigaction(number, &action, nullptr);
    }
  }
}

SignalRelay::~SignalRelay() {
  for (const auto& [number, action] : earlier_) {
    sigaction(number, &action, nullptr);
  }
  thread_.request_stop();
  sem_post(&arrivals);
  thread_.join();
  if (witness_) {
    witness_->signal(SIGKILL);
    witness_->wait();
  }
}

bool SignalRelay::interrupted() { return end_asked; }

void SignalRelay::post_witness() {
  witness_.reset();
  try {
    // It reads from a pipe that nobody writes to, and so ends with this process at the latest.
    witness_.emplace(
        Launch{.words = {"/bin/sh", "-c", "ulimit -c 0; exec cat"},
               .descriptors = {
                   {0, lifeline_.reading.number()}, {1, Launch::kNowhere}, {2, Launch::kNowhere}}});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): without one, every signal is relayed.
  }
}

std::optional<Process> SignalRelay::start(const Launch& launch, bool is_shell) {
  const std::scoped_lock lock(mutex_);
  if (interrupted()) {
    return std::nullopt;
  }
  Process process(launch);
  pid_ = process.pid();
  is_shell_ = is_shell;
  return process;
}

void SignalRelay::forget() {
  const std::scoped_lock lock(mutex_);
  pid_ = 0;
}

void SignalRelay::relay(int number) {
  const std::optional<Exit> death = witness_ ? witness_->wait_for(kWitnessS) : std::nullopt;
  if (death) {
    post_witness();
  }
  // Repeats until now count as one, as they may for any process.
  pending[number] = false;
  const bool to_group = (death && death->signal == number) || typed[number];
  const std::scoped_lock lock(mutex_);
  if (pid_ == 0) {
    return;
  }
  for (const int pid : is_shell_ ? Census().family(pid_) : std::set{pid_}) {
    if (!to_group || (pid == pid_ && getpgid(pid) != getpgrp())) {
      kill(pid, number);
    }
  }
}

}  // namespace cowatt
