#include "queue/admission.hpp"

#include <algorithm>
#include <numeric>

#include "model/programs.hpp"

namespace cowatt::queue {
namespace {

/// Of a device's memory, this much is kept free for estimates that fall short.
constexpr double kHeadroom = 0.03;
/// The load expected of a job while no job on the device shows any.
constexpr double kUnknownLoad = 0.04;
/// A job that takes less of the GPU than this gains from running beside anything.
constexpr double kLightDemand = 0.3;
/// Company has to raise the predicted throughput by this much.
constexpr double kLeastGain = 0.05;

bool fits(const Room& room, const Resident& newcomer) {
  double available = room.free_bytes;
  bool all_declared = newcomer.needs.basis == Basis::declared;
  for (const Resident& resident : room.residents) {
    // What a job has not allocated yet stays its own until it ends.
    available -= std::max(0.0, resident.needs.memory_bytes - resident.held_bytes);
    all_declared = all_declared && resident.needs.basis == Basis::declared;
  }
  return newcomer.needs.memory_bytes <=
         available - (all_declared ? 0 : kHeadroom * room.total_bytes);
}

/// The load once the residents that are still starting have got to work.
double coming_load(const Room& room) {
  const auto working = std::ranges::count(room.residents, true, &Resident::working);
  const double usual = working > 0 ? room.load / static_cast<double>(working) : kUnknownLoad;
  double load = room.load;
  for (const Resident& resident : room.residents) {
    if (!resident.working) {
      const Needs& needs = resident.needs;
      const double demand = needs.solo ? gpu_demand(*needs.solo, room.mechanism) : 0;
      load += needs.solo_is_own ? demand : std::max(demand, usual);
    }
  }
  return load;
}

Admission by_prediction(const Room& room, const std::vector<const Resident*>& group) {
  std::vector<const JobRecord*> solos(group.size());
  std::ranges::transform(group, solos.begin(),
                         [](const Resident* one) { return one->needs.solo.get(); });
  const auto predict = [&](std::size_t count) {
    return balance_programs(std::span(solos).first(count), room.mechanism, room.idle_w,
                            room.limit_w);
  };
  const auto throughput = [](const ProgramBalance& balance) {
    return std::accumulate(balance.progress.begin(), balance.progress.end(), 0.0);
  };
  const ProgramBalance with = predict(group.size());
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (const auto limit = group[i]->entry->job.max_slowdown;
        limit && *limit * with.progress[i] < 1) {
      return {.obstacle = "a slowdown limit"};
    }
  }
  if (throughput(with) < throughput(predict(group.size() - 1)) + kLeastGain) {
    return {.obstacle = "a GPU that is not full"};
  }
  return {.energy_ratio = with.energy_ratio};
}

}  // namespace

Admission admit(const Room& room, const Resident& newcomer) {
  if (room.residents.empty()) {
    // The driver keeps a little of every device, and an estimate is no reason to wait for ever.
    const bool taken =
        newcomer.needs.basis == Basis::declared &&
        std::min(newcomer.needs.memory_bytes, 0.9 * room.total_bytes) > room.free_bytes;
    return {.obstacle = taken ? "GPU memory" : ""};
  }
  if (newcomer.exclusive || std::ranges::any_of(room.residents, &Resident::exclusive)) {
    return {.obstacle = "a job that runs alone"};
  }
  if (room.residents.size() >= room.most_jobs) {
    return {.obstacle = "a free place"};
  }
  if (!fits(room, newcomer)) {
    return {.obstacle = "GPU memory"};
  }
  std::vector<const Resident*> group;
  group.reserve(room.residents.size() + 1);
  for (const Resident& resident : room.residents) {
    group.push_back(&resident);
  }
  group.push_back(&newcomer);
  const auto all = [&](auto test) { return std::ranges::all_of(group, test); };
  if (all([](const Resident* one) { return one->needs.solo_is_own; })) {
    return by_prediction(room, group);
  }
  // A relative's solo run is too weak a basis for a promise, or to overrule the live load.
  if (!all([](const Resident* one) { return !one->entry->job.max_slowdown; })) {
    return {.obstacle = "a slowdown limit"};
  }
  const bool light =
      newcomer.needs.solo_is_own && gpu_demand(*newcomer.needs.solo, room.mechanism) < kLightDemand;
  if (!light && coming_load(room) >= kFullLoad) {
    return {.obstacle = "a GPU that is not full"};
  }
  return all([](const Resident* one) { return one->needs.solo != nullptr; })
             ? by_prediction(room, group)
             : Admission{};
}

}  // namespace cowatt::queue
