#include "queue/attempt.hpp"

#include <algorithm>
#include <cmath>

namespace cowatt::queue {
namespace {

constexpr double kShortestLookS = 0.08;
constexpr double kSteadyS = 1;
constexpr double kLongestGrowthS = 10;
constexpr double kShortestRecordS = 1;
/// A job that computes on the host is probably starting up, and is given this much longer.
constexpr double kStartingPatience = 20;
constexpr double kDoublingS = 0.5;

}  // namespace

void Attempt::see_host(const Census& census, double now_s) {
  pids = keeper->pid() > 0 ? census.family(keeper->pid()) : std::set<int>{};
  const double passed_s = now_s - std::max(looked_s, began_s);
  if (passed_s < kShortestLookS) {
    return;
  }
  const HostUse use = census.use(pids);
  const double recent = std::max(0.0, use.cpu_s - host.cpu_s) / passed_s;
  cores = cores ? std::lerp(*cores, recent, 1 - std::exp(-2 * passed_s)) : recent;
  if (!on_gpu) {
    quiet_s += recent > 0 ? passed_s / kStartingPatience : passed_s;
  }
  host = use;
  peak_host_bytes = std::max(peak_host_bytes, use.resident_bytes);
  looked_s = now_s;
}

void Attempt::see_memory(double bytes, double now_s) {
  held_bytes = on_gpu ? std::max(held_bytes, bytes) : bytes;
  on_gpu = true;
  if (!first_held_s || bytes > 1.02 * peak_bytes) {
    last_grown_s = now_s;
  }
  first_held_s = first_held_s.value_or(now_s);
  peak_bytes = std::max(peak_bytes, bytes);
}

bool Attempt::settled(double now_s) const {
  return first_held_s &&
         (now_s >= last_grown_s + kSteadyS || now_s >= *first_held_s + kLongestGrowthS);
}

int Attempt::family_allowance() const {
  return static_cast<int>(std::exp2(std::min(quiet_s / kDoublingS, 10.0)));
}

std::optional<JobRecord> Attempt::record(Gauge& gauge, const std::string& folder,
                                         double time_s) const {
  if (keeper->adopted() || (time_s < kShortestRecordS && !first_held_s)) {
    return std::nullopt;
  }
  const CardInfo& card = gauge.monitor().info();
  const Exit exit = keeper->exit().value_or(Exit{});
  JobRecord seen{.command = entry->job.text(),
                 .folder = folder,
                 .gpu = card.name,
                 .origin = card.origin,
                 .time_s = time_s,
                 .memory_bytes = memory_guessed ? std::nullopt : std::optional(peak_bytes),
                 .host_memory_bytes = std::max(peak_host_bytes, exit.peak_host_bytes),
                 .cores = std::max(exit.cpu_s, host.cpu_s) / time_s};
  if (first_held_s) {
    seen.startup_s = *first_held_s - began_s;
  }
  if (alone_since && time_s >= kShortestRecordS) {
    if (const auto energy = energy_between(*alone_since, gauge.reading())) {
      seen.alone = true;
      seen.energy_j = energy->joules;
      seen.busy_pct = busy_pct.value();
      seen.counters = counters.value();
    }
  }
  return seen;
}

}  // namespace cowatt::queue
