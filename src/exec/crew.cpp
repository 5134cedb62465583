#include "exec/crew.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.hpp"
#include "device/sim/sim_gpu.hpp"
#include "exec/canary.hpp"
#include "exec/watched_gpu.hpp"
#include "exec/worker.hpp"
#include "sharing/mechanism.hpp"
#include "sharing/mig.hpp"
#include "sharing/processes.hpp"
#include "sharing/solo.hpp"
#include "sharing/timeslice.hpp"

namespace cowatt {
namespace {

constexpr std::array kSharesPct{25, 50, 75};

/// Kernels on this one are simulated in its own time, with no process.
sim::SimGpu* simulator(Gpu& gpu) { return dynamic_cast<sim::SimGpu*>(&gpu); }

/// Whether all that computes on the GPU is the idle server of the site's MPS.
bool only_site_mps(Sensors& sensors) {
  const auto site = site_mps();
  auto state = site ? site->state() : std::nullopt;
  if (!state) {
    return false;
  }
  state->clients.erase(getpid());
  const auto listed = sensors.foreign_processes().value_or(std::vector<ForeignProcess>{});
  return state->clients.empty() &&
         std::ranges::count(listed, false, &ForeignProcess::graphics) <= std::ssize(state->servers);
}

}  // namespace

Crew::Crew(const GpuOptions& gpu, CrewOptions options, std::span<const Workload> workloads)
    : options_(std::move(options)), kernel_timeout_s_(gpu.timeout_s) {
  for (const Workload& workload : workloads) {
    if (workload.command) {
      commands_.insert(workload.name);
    }
  }
  const bool kernels = commands_.size() < workloads.size();
  if (lower(gpu.device) == "sim") {
    if (kernels && has_commands()) {
      throw Error(Fault::input, "the simulator cannot run kernels beside commands",
                  "commands take real time and its kernels do not: study one kind at a time");
    }
    if (options_.mps_shares) {
      throw Error(Fault::input, "--mps-shares needs a real GPU for its canary", "leave it out");
    }
    if (has_commands() && options_.mps_optional) {
      options_.mechanisms.erase(Mechanism::mps);
    }
  }
  if (kernels && !uses(Mechanism::mig)) {
    gpu_ = open_gpu(gpu);
  } else {
    watch_card(gpu);
  }
  if (uses(Mechanism::mps) && simulator(*gpu_) == nullptr) {
    settle_mps();
  }
}

void Crew::watch_card(const GpuOptions& gpu) {
  if (gpu.connections) {
    throw Error(Fault::input, "--connections applies to kernels that share one process",
                "leave it out");
  }
  const bool mig = uses(Mechanism::mig);
  auto monitors = watch_gpus(mig ? split(gpu.device, ',') : std::vector{gpu.device});
  if (monitors.size() > 1) {
    throw Error(Fault::input, "--device names several cards", "name the instances of one card");
  }
  const CardInfo& card = monitors.front()->info();
  if (mig && !card.devices.front().mig()) {
    throw Error(Fault::machine, fmt::format("{} is not in MIG mode", card.name),
                "use --mechanism timeslice or mps; cowatt makes no MIG instances");
  }
  if (mig && card.devices.size() < 2) {
    throw Error(Fault::machine, fmt::format("only one MIG instance of {} is chosen", card.name),
                "give --device the card's index or UUID, or instances' UUIDs with commas between");
  }
  if (mig) {
    instances_ = card.devices;
  }
  card_variables_ = monitors.front()->variables();
  gpu_ = std::make_unique<WatchedGpu>(std::move(monitors.front()), mig);
}

void Crew::settle_mps() {
  try {
    lingering_ = true;
    if (const auto share_pct = MpsDaemon(gpu_->info().uuid).imposed_share_pct()) {
      throw Error(Fault::machine,
                  fmt::format("this site's MPS daemon gives every client a share of {:g}%, and "
                              "shares can make cuBLAS return wrong results",
                              *share_pct),
                  "use --mechanism timeslice, or ask for a daemon without a default share");
    }
  } catch (const Error& error) {
    if (!options_.mps_optional || options_.mps_shares) {
      throw;
    }
    options_.mechanisms.erase(Mechanism::mps);
    warnings_.push_back(fmt::format("MPS is not tried: {}", error.what()));
  }
}

void Crew::try_out(const Rig& rig, Workload& workload) {
  if (!workload.command && uses(Mechanism::mig)) {
    const std::string largest = place_mig(alone(workload.name).members, instances_)->front();
    workload.source_hash = hire(workload, largest, false, std::nullopt)->await(rig);
  }
}

void Crew::check_shares(Store& store) {
  if (!options_.mps_shares) {
    return;
  }
  const GpuInfo& info = gpu_->info();
  lingering_ = true;
  for (const ShareCheck& check :
       cowatt::check_shares(MpsDaemon(info.uuid), info.name, info.driver, kSharesPct, &store)) {
    if (check.passed()) {
      shares_pct_.insert(check.share_pct);
    } else {
      warnings_.push_back(fmt::format(
          "an MPS share of {}% is not used: it made {} of the canary's {} products wrong",
          check.share_pct, check.wrong_shapes, check.shapes));
    }
  }
  if (!shares_pct_.empty()) {
    warnings_.emplace_back(kCanaryWarning);
  }
}

bool Crew::has_command(const Configuration& configuration) const {
  return std::ranges::any_of(configuration.members, [&](const Member& member) {
    return commands_.contains(member.workload);
  });
}

Configuration Crew::alone(const std::string& workload) const {
  return uses(Mechanism::mig) ? std::ranges::max(ways({&workload, 1}))
                              : cowatt::alone(gpu_->info(), workload);
}

std::vector<Configuration> Crew::ways(std::span<const std::string> group) const {
  const GpuInfo& info = gpu_->info();
  if (uses(Mechanism::mig)) {
    return on_instances(info, group, instances_);
  }
  if (group.size() == 1) {
    return {cowatt::alone(info, group.front())};
  }
  std::vector<Member> members;
  for (const std::string& workload : group) {
    members.push_back({.workload = workload, .sms = info.sms.total});
  }
  std::set<Configuration> all;
  for (const Mechanism mechanism : options_.mechanisms) {
    all.insert(configure(info, mechanism, members));
  }
  for (const int share_pct : group.size() == 2 ? shares_pct_ : std::set<int>{}) {
    // The partner gets the rest, or no cap if that share has failed.
    for (const std::size_t capped : {0, 1}) {
      std::vector<Member> shared = members;
      shared[capped].mps_share_pct = share_pct;
      if (shares_pct_.contains(100 - share_pct)) {
        shared[1 - capped].mps_share_pct = 100 - share_pct;
      }
      all.insert(configure(info, Mechanism::mps, std::move(shared)));
    }
  }
  return {all.begin(), all.end()};
}

bool Crew::takes(const Configuration& configuration) const {
  return needs_processes(configuration.mechanism) || uses(Mechanism::mig) ||
         has_command(configuration);
}

bool Crew::offers(const Configuration& configuration) const {
  return std::ranges::count(ways(configuration.workloads()), configuration) > 0;
}

std::shared_ptr<Worker> Crew::hire(const Workload& workload, const std::string& device,
                                   bool under_mps, std::optional<int> share_pct) {
  std::shared_ptr<const MpsDaemon> daemon = under_mps ? daemon_.lock() : nullptr;
  if (under_mps && !daemon) {
    daemon_ = daemon = std::make_shared<const MpsDaemon>(device);
  }
  Variables variables =
      daemon ? daemon->variables({.share_pct = share_pct}) : timeslice_variables(device);
  variables.insert(card_variables_.begin(), card_variables_.end());
  lingering_ = true;
  return std::make_shared<Worker>(
      workload, variables, std::move(daemon),
      workload.command ? options_.command_timeout_s : kernel_timeout_s_);
}

std::vector<Berth> Crew::open(Rig& rig, const Configuration& configuration) {
  const std::vector<Member>& members = configuration.members;
  if (!offers(configuration)) {
    throw Error(Fault::machine, describe(configuration) + " cannot be run in this study",
                "choose its mechanism with --mechanism");
  }
  std::vector<Berth> berths;
  if (sim::SimGpu* simulated = simulator(*gpu_)) {
    for (const Member& member : members) {
      Kernel& kernel = rig.kernel(member.workload);
      berths.push_back({configuration.mechanism == Mechanism::timeslice
                            ? simulated->open_sliced_lane(kernel)
                            : simulated->open_lane({}, kernel),
                        &kernel});
    }
    return berths;
  }

  const std::vector<std::string> devices = uses(Mechanism::mig)
                                               ? *place_mig(members, instances_)
                                               : std::vector(members.size(), rig.info().uuid);
  const bool under_mps = configuration.mechanism == Mechanism::mps;
  std::vector<std::shared_ptr<Worker>> team;
  std::vector<std::shared_ptr<Worker>> hired;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Member& member = members[i];
    auto& known = workers_[{member.workload, devices[i], under_mps, member.mps_share_pct}];
    if (known.expired()) {
      known = hired.emplace_back(
          hire(rig.workload(member.workload), devices[i], under_mps, member.mps_share_pct));
    }
    team.push_back(known.lock());
  }
  for (const auto& worker : hired) {
    const Workload& workload = rig.workload(worker->name());
    if (const std::string hash = worker->await(rig);
        !workload.command && hash != workload.source_hash) {
      throw Error(Fault::input, fmt::format("the source of '{}' has changed", workload.name),
                  "do not change a study's files while it runs");
    }
  }
  for (const auto& worker : hired) {
    worker->prepare();
    if (!commands_.contains(worker->name())) {
      worker->demand_attached();
    }
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    berths.push_back({Worker::lane_of(team[i], members[i].sms), team[i].get()});
  }
  return berths;
}

std::vector<std::shared_ptr<Worker>> Crew::workers() const {
  std::vector<std::shared_ptr<Worker>> living;
  for (const auto& [key, worker] : workers_) {
    if (!worker.expired()) {
      living.push_back(worker.lock());
    }
  }
  return living;
}

std::optional<std::string> Crew::intruders() {
  constexpr double kLingerS = 5;
  if (!workers().empty()) {
    return std::nullopt;
  }
  Clock& clock = gpu_->clock();
  const double end_s = clock.now_s() + (std::exchange(lingering_, false) ? kLingerS : 0);
  while (auto found = find_intruders(gpu_->sensors())) {
    if (only_site_mps(gpu_->sensors())) {
      break;
    }
    if (clock.now_s() >= end_s) {
      return found;
    }
    clock.sleep_s(0.05);
  }
  return std::nullopt;
}

}  // namespace cowatt
