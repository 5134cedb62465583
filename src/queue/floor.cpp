#include "queue/floor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "core/timestamp.hpp"
#include "queue/resume.hpp"
#include "queue/run_folder.hpp"
#include "sharing/timeslice.hpp"

namespace cowatt::queue {
namespace {

/// Host memory that jobs are not planned into. With less free it is short, for a while.
constexpr double kHostReserveBytes = 0.5 * 0x1p30;
constexpr double kHostShortLingersS = 5;

Variables own_variables(const Entry& entry) {
  Variables variables = entry.job.variables;
  variables.emplace("COWATT_JOB", std::to_string(entry.number));
  variables.emplace("COWATT_ATTEMPT", std::to_string(entry.attempts + 1));
  // JAX and TensorFlow would otherwise take most of the GPU's memory as they start.
  for (const auto& [name, value] : {std::pair("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
                                    std::pair("TF_FORCE_GPU_ALLOW_GROWTH", "true")}) {
    if (std::getenv(name) == nullptr) {
      variables.emplace(name, value);
    }
  }
  return variables;
}

std::string free_log_name(const Entry& entry, const std::filesystem::path& folder) {
  const Job& job = entry.job;
  const std::string stem = fmt::format("{:04}-{}", entry.number,
                                       file_name_part(job.name.empty() ? job.command : job.name));
  std::string name = stem + ".log";
  std::error_code ignored;
  for (int attempt = 2; std::filesystem::exists(folder / name, ignored); ++attempt) {
    name = fmt::format("{}.{}.log", stem, attempt);
  }
  return name;
}

}  // namespace

Floor::Floor(std::vector<std::unique_ptr<Monitor>> monitors, const Store* store,
             const Options& options, const Listener& listener)
    : folder_(std::filesystem::current_path()), cores_(host_cores()) {
  for (auto& monitor : monitors) {
    const CardInfo& info = monitor->info();
    const auto [known, added] = profiles_.try_emplace(info.name, folder_);
    if (added && store != nullptr) {
      for (const JobRecord& record : store->jobs(info.name)) {
        known->second.learn(record);
      }
    }
    const std::string label = fmt::format("GPU {}", cards_.size());
    CardUse& card = cards_.emplace_back(CardUse{Gauge(std::move(monitor)), &known->second});
    for (std::size_t i = 0; i < info.devices.size(); ++i) {
      const Device& device = info.devices[i];
      stations_.emplace_back(
          card, i, device.mig() ? fmt::format("{}.{} ({})", label, i, device.profile) : label,
          options, listener.warning);
    }
  }
}

void Floor::look(double now_s) {
  for (CardUse& card : cards_) {
    card.gauge.look();
  }
  std::ranges::for_each(stations_, &Station::list);
  const Census census;
  free_host_bytes_ = free_host_bytes();
  if (free_host_bytes_ && *free_host_bytes_ < kHostReserveBytes) {
    host_short_until_s_ = now_s + kHostShortLingersS;
  }
  for (Attempt& attempt : attempts_) {
    attempt.see_host(census, now_s);
    attempt.around.host_memory_short = now_s < host_short_until_s_;
    attempt.on_gpu = false;
  }
  for (Station& station : stations_) {
    station.see(census, now_s);
  }
}

Scene Floor::scene(double now_s) const {
  Scene scene{.free_cores = cores_};
  for (const Station& station : stations_) {
    scene.places.push_back(station.place(now_s));
  }
  double coming_bytes = kHostReserveBytes;
  for (const Attempt& attempt : attempts_) {
    scene.free_cores -= attempt.cores.value_or(attempt.needs.cores);
    if (!attempt.settled(now_s)) {
      coming_bytes += std::max(0.0, attempt.needs.host_bytes - attempt.host.resident_bytes);
    }
    if (attempt.needs.unproven) {
      // The oldest of a family comes first.
      --scene.unproven.try_emplace(attempt.entry->family, attempt.family_allowance()).first->second;
    }
  }
  if (free_host_bytes_) {
    scene.free_host_bytes = *free_host_bytes_ - coming_bytes;
  }
  return scene;
}

Neighbours Floor::neighbours() {
  Neighbours neighbours{.none_to_spare = std::ranges::none_of(
                            stations_, [](Station& station) { return station.mps().site(); })};
  for (const Attempt& attempt : attempts_) {
    if (attempt.keeper->stopped()) {
      neighbours.doomed.insert(attempt.pids.begin(), attempt.pids.end());
    } else {
      neighbours.none_to_spare = false;
    }
  }
  return neighbours;
}

void Floor::start(Entry& entry, const Choice& choice, Journal& journal) {
  Station& first = stations_[choice.places.front()];
  const bool several = choice.places.size() > 1;
  const MpsClient client = several ? MpsClient{} : first.mps().vetted(entry.job.client);
  const MpsDaemon* daemon = nullptr;
  std::vector<std::string> uuids;
  for (const std::size_t place : choice.places) {
    uuids.push_back(stations_[place].device().uuid);
    daemon = stations_[place].mps().daemon_for(client, choice.resident.exclusive);
  }
  const Record record{.log = free_log_name(entry, journal.folder()),
                      .key = entry.key,
                      .began_at_s = unix_time_s(),
                      .devices = join(uuids, ","),
                      .pipe_folder = daemon != nullptr ? daemon->control().pipe_folder() : ""};
  Variables variables = daemon != nullptr
                            ? mps_variables(record.pipe_folder, record.devices, client)
                            : timeslice_variables(record.devices);
  variables.merge(first.card().gauge.monitor().variables());
  variables.merge(own_variables(entry));

  const double now_s = first.card().gauge.monitor().clock().now_s();
  Attempt attempt{.entry = &entry,
                  .began_s = now_s,
                  .needs = choice.resident.needs,
                  .exclusive = choice.resident.exclusive,
                  .around = {.under_mps = daemon != nullptr}};
  for (const std::size_t place : choice.places) {
    stations_[place].card().begin_counting();
  }
  if (!several && !first.device().mig() && first.residents().empty() && !client.share_pct) {
    attempt.alone_since = first.card().gauge.reading();
  }
  attempt.around.small_device = std::ranges::any_of(stations_, [&](const Station& other) {
    return !entry.alone && other.device().memory_bytes > 1.01 * first.device().memory_bytes;
  });
  attempt.keeper =
      std::make_unique<Keeper>(journal, record, entry.job.command, std::move(variables),
                               daemon != nullptr ? daemon->lifeline() : Launch::kNowhere);
  entry.result = running_result(record, journal);
  Attempt& running = attempts_.emplace_back(std::move(attempt));
  for (const std::size_t place : choice.places) {
    stations_[place].enter(running, now_s);
  }
}

void Floor::adopt(Entry& entry, const Record& record, Journal& journal, double now_s) {
  Attempt& attempt = attempts_.emplace_back(
      Attempt{.entry = &entry,
              .keeper = std::make_unique<Keeper>(journal, record),
              .began_s = now_s - std::max(0.0, unix_time_s() - record.began_at_s),
              .exclusive = entry.alone || entry.job.gpus > 1,
              .around = circumstances_of(record, entry, journal),
              // Its daemon is the earlier run's.
              .attached = true});
  const std::vector<std::string> uuids = split(record.devices, ',');
  for (Station& station : stations_) {
    if (std::ranges::count(uuids, station.device().uuid) > 0) {
      station.card().begin_counting();
      station.enter(attempt, now_s);
    }
  }
}

std::vector<Station*> Floor::stations_of(const Attempt& attempt) {
  std::vector<Station*> found;
  for (Station& station : stations_) {
    if (std::ranges::count(station.residents(), &attempt) > 0) {
      found.push_back(&station);
    }
  }
  return found;
}

}  // namespace cowatt::queue
