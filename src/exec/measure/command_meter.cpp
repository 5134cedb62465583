#include "exec/measure/command_meter.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "exec/census.hpp"

namespace cowatt {
namespace {

/// RAPL's counters step about every millisecond.
constexpr double kShortestRaplS = 0.02;

/// Starts `work` on each of `items`, all at once.
template <typename Items, typename Work>
auto start_each(Items& items, Work work) {
  std::vector<std::future<decltype(work(*items.front()))>> results;
  results.reserve(items.size());
  for (auto& item : items) {
    results.push_back(std::async(std::launch::async, work, std::ref(*item)));
  }
  return results;
}

std::string cpu_model() {
  std::ifstream lines("/proc/cpuinfo");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("model name")) {
      return std::string(trim(line.substr(line.find(':') + 1)));
    }
  }
  return "";
}

/// Returns the moment that it ends, and leaves it to be reaped.
void await_end(int pid) {
  siginfo_t info{};
  while (waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
}

/// The kernel starts a child's peak at its parent's, so only a higher one is the child's own.
std::optional<double> own_peak_bytes(const Exit& exit) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return exit.peak_host_bytes > 1024 * static_cast<double>(usage.ru_maxrss)
             ? std::optional(exit.peak_host_bytes)
             : std::nullopt;
}

}  // namespace

CommandMeter::CommandMeter(std::span<const std::unique_ptr<Monitor>> monitors, Rapl rapl)
    : rapl_(std::move(rapl)) {
  for (const auto& monitor : monitors) {
    cards_.push_back(monitor->info());
  }
  for (auto& watch : start_each(
           monitors, [](Monitor& monitor) { return std::make_unique<CardWatch>(monitor); })) {
    watches_.push_back(watch.get());
  }
  if (!watches_.empty() && std::ranges::none_of(watches_, [](const auto& watch) {
        return watch->energy_lack().empty();
      })) {
    throw Error(Fault::machine, watches_.front()->energy_lack(),
                "use a card whose power draw nvidia-smi shows");
  }
}

Measurement CommandMeter::blank() const {
  return {.cards = cards_,
          .cpu_model = cpu_model(),
          .host_cores = host_cores(),
          .cpu_energy_lack = rapl_.lack()};
}

std::optional<double> CommandMeter::follow_host(const Running& run) {
  constexpr double kLongestPauseS = 5;
  constexpr double kPausePerCensus = 500;
  std::optional<double> peak_bytes;
  double census_due_s = run.began_s + 0.1;
  while (!run.ends_within(std::min(census_due_s - clock_.now_s(), kLongestPauseS))) {
    if (const double now_s = clock_.now_s(); now_s >= census_due_s) {
      const Census census;
      if (const double bytes = census.use(census.family(run.pid)).resident_bytes; bytes > 0) {
        peak_bytes = std::max(peak_bytes.value_or(0), bytes);
      }
      // A census takes long on a crowded host, and must not take the command's core.
      census_due_s = now_s + std::clamp(kPausePerCensus * (clock_.now_s() - now_s), 0.5, 60.0);
    }
    const std::scoped_lock lock(rapl_mutex_);
    rapl_.energy_j(clock_.now_s());
  }
  return peak_bytes;
}

std::optional<RunCost> CommandMeter::run(const Launch& launch, bool is_shell) {
  for (auto& prepared : start_each(watches_, [](CardWatch& watch) { watch.prepare(); })) {
    prepared.get();
  }
  rapl_.start(clock_.now_s());
  const double began_s = clock_.now_s();
  std::optional<Process> process = relay_.start(launch, is_shell);
  if (!process) {
    return std::nullopt;
  }
  std::promise<double> end;
  const Running running{process->pid(), began_s, end.get_future().share()};
  // Each thread needs its own copy of the future.
  auto cards = start_each(watches_, [running](CardWatch& watch) { return watch.follow(running); });
  auto host = std::async(std::launch::async, [this, running] { return follow_host(running); });

  await_end(process->pid());
  const double ended_s = clock_.now_s();
  RunCost cost{.time_s = ended_s - began_s};
  if (const std::scoped_lock lock(rapl_mutex_); cost.time_s >= kShortestRaplS) {
    cost.cpu_energy_j = rapl_.energy_j(ended_s);
  }
  end.set_value(ended_s);
  relay_.forget();
  cost.exit = process->wait();
  cost.interrupted = SignalRelay::interrupted();
  cost.peak_host_bytes = std::max(host.get(), own_peak_bytes(cost.exit));
  for (auto& card : cards) {
    cost.cards.push_back(card.get());
  }
  return cost;
}

}  // namespace cowatt
