#include "cli/run_start.hpp"

#include <chrono>
#include <iostream>
#include <thread>

#include "cli/interruption.hpp"
#include "cli/parsed_option.hpp"

namespace cowatt::cli {
namespace {

/// The time of the jobs one after another, if each has been seen alone.
std::optional<double> back_to_back_s(const queue::Account& preview) {
  double total_s = 0;
  for (const queue::Expectation& job : *preview.expectations) {
    if (!job.needs.solo) {
      return std::nullopt;
    }
    total_s += job.needs.solo->time_s;
  }
  return total_s;
}

}  // namespace

void RunStart::add_to(CLI::App& command) {
  CLI::Option* grid = grid_.add_to(command);
  grid->description("Wait for the start of least carbon or cost in this series");
  add_positive(command, "--hours", hours_,
               "How long the queue takes. Default: its jobs' solo times", 1e5)
      ->needs(grid);
}

void RunStart::await(const std::function<queue::Account()>& preview, bool dry_run) {
  if (!grid_.given()) {
    return;
  }
  // A request that cannot run is refused now, not after the wait.
  const std::optional<double> known_s = back_to_back_s(preview());
  if (known_s == 0) {
    return;  // A resumed queue with nothing left to start.
  }
  const std::atomic<queue::Halt>& halt = catch_halts();
  report_ = grid_.advise_from_now(hours_ ? 3600 * *hours_ : known_s);
  const double start_s = report_->advice.best.start_s;
  if (!dry_run && unix_time_s() < start_s) {
    std::cerr << fmt::format("Waiting {}, until {}. Ctrl-C gives up.\n",
                             duration_text(start_s - unix_time_s()), utc_text(start_s));
  }
  // The calendar's time is read after each nap, since the machine may be suspended.
  while (!dry_run && unix_time_s() < start_s) {
    if (halt != queue::Halt::none) {
      throw Error(Fault::interrupted, "interrupted while waiting, before any job started",
                  "run it again, or without --grid to start at once");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

std::string RunStart::add_start(const std::string& output, bool json) const {
  if (!report_) {
    return output;
  }
  return json ? with_start_json(output, *report_) : start_text(*report_) + "\n" + output;
}

}  // namespace cowatt::cli
