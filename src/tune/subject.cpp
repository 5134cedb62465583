#include "tune/subject.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <random>

#include "core/text_file.hpp"
#include "device/open_gpu.hpp"
#include "exec/measure/command_meter.hpp"
#include "exec/trial_runner.hpp"
#include "sharing/green.hpp"
#include "sharing/solo.hpp"
#include "sharing/streams.hpp"

namespace cowatt::tune {
namespace {

constexpr double kHeatingS = 2;
constexpr const char* kAlone = "tune when nothing else uses the GPU";

Configuration arrange(const GpuInfo& gpu, const std::vector<std::string>& names,
                      const GroupOptions& options) {
  if (names.size() == 1) {
    return alone(gpu, names.front());
  }
  if (options.streams || (gpu.sms.groups == 0 && options.split.empty())) {
    return on_streams(gpu, names);
  }
  std::vector<double> shares(options.split.begin(), options.split.end());
  shares.resize(names.size(),
                static_cast<double>(gpu.sms.total) / static_cast<double>(names.size()));
  std::optional<Configuration> nearest;
  double least_miss = 0;
  for (std::size_t holder = 0; holder < names.size() && gpu.sms.groups > 0; ++holder) {
    if (const auto offer = on_green(gpu, names, shares, holder)) {
      double miss = 0;
      for (std::size_t i = 0; i < names.size(); ++i) {
        miss += std::abs(offer->members[*offer->find(names[i])].sms - shares[i]);
      }
      if (!nearest || miss < least_miss) {
        nearest = offer;
        least_miss = miss;
      }
    }
  }
  if (!nearest) {
    throw Error(Fault::machine, fmt::format("the GPU cannot be split in {}", names.size()),
                "give --mechanism streams");
  }
  return *nearest;
}

class Kernels final : public Subject {
 public:
  Kernels(const std::string& device, std::vector<Workload> workloads, const GroupOptions& options,
          const std::atomic<bool>* cancelled)
      : gpu_(open_gpu({.device = device})), rig_(*gpu_, cancelled), window_(options.window) {
    for (Workload& workload : workloads) {
      rig_.add(std::move(workload));
    }
    configuration_ = arrange(gpu_->info(), rig_.names(), options);
  }

  [[nodiscard]] const Configuration& configuration() const override { return configuration_; }
  ClockControl* simulated_control() override {
    return dynamic_cast<ClockControl*>(&gpu_->sensors());
  }

  std::vector<Trial> prepare() override {
    warm_up(rig_, configuration_, kHeatingS);
    std::vector<Trial> trials;
    if (configuration_.members.size() > 1) {
      for (const Member& member : configuration_.members) {
        trials.push_back(valid_trial(alone(gpu_->info(), member.workload)));
      }
    }
    return trials;
  }

  Trial measure() override { return valid_trial(configuration_); }

 private:
  Trial valid_trial(const Configuration& configuration) {
    Trial trial = run_trial(rig_, configuration, window_);
    if (trial.status == Status::disturbed) {
      throw Error(Fault::machine, trial.note, kAlone);
    }
    if (trial.status != Status::valid) {
      throw Error(Fault::workload, fmt::format("{}: {}", describe(configuration), trial.note),
                  "see whether 'cowatt study' runs it at the default clocks");
    }
    return trial;
  }

  std::unique_ptr<Gpu> gpu_;
  Rig rig_;
  WindowRules window_;
  Configuration configuration_;
};

class Program final : public Subject {
 public:
  Program(std::unique_ptr<Monitor> monitor, std::vector<std::string> words)
      : monitor_(std::move(monitor)),
        meter_(std::span(&monitor_, 1), Rapl(powercap_folder())),
        launch_{.words = std::move(words),
                .variables = monitor_->variables(),
                .descriptors = {{STDIN_FILENO, Launch::kNowhere}, {STDOUT_FILENO, STDERR_FILENO}}},
        configuration_{.gpu = monitor_->info().name,
                       .members = {{.workload = repaired_utf8(shell_line(launch_.words))}}} {
    launch_.variables["CUDA_VISIBLE_DEVICES"] = monitor_->info().uuid;
  }

  [[nodiscard]] const Configuration& configuration() const override { return configuration_; }
  ClockControl* simulated_control() override { return dynamic_cast<ClockControl*>(monitor_.get()); }

  /// A first run also fills caches, and would make the defaults look slow.
  std::vector<Trial> prepare() override {
    static_cast<void>(measure());
    return {};
  }

  Trial measure() override {
    const std::optional<RunCost> run = meter_.run(launch_, false);
    const std::string name = excerpt(configuration_.members.front().workload);
    if (!run || run->interrupted) {
      throw Error(Fault::interrupted, "interrupted", "start again");
    }
    if (run->exit.code != 0) {
      throw Error(Fault::workload,
                  fmt::format("'{}' failed with exit status {}", name, run->exit.code),
                  "see its own output above");
    }
    const CardCost& card = run->cards.front();
    if (card.presence.shared) {
      throw Error(Fault::machine, "another process is computing on the GPU", kAlone);
    }
    if (card.energy_j.value_or(0) <= 0) {
      throw Error(Fault::input, fmt::format("'{}' has no energy: {}", name, card.energy_note),
                  "give it work for several seconds");
    }
    const CardInfo& info = monitor_->info();
    return {.id = fmt::format("t{:08x}", std::random_device()()),
            .configuration = configuration_,
            .results = {{.rate_per_s = 1 / run->time_s}},
            .power_w = *card.energy_j / run->time_s,
            .window_s = run->time_s,
            .energy_source = card.energy_source,
            .observations = {.core_mhz = card.core_mhz, .mem_mhz = card.mem_mhz},
            .counters = card.counters,
            .environment = {.gpu_uuid = info.uuid, .driver = info.driver},
            .origin = info.origin};
  }

 private:
  std::unique_ptr<Monitor> monitor_;
  CommandMeter meter_;
  Launch launch_;
  Configuration configuration_;
};

}  // namespace

std::unique_ptr<Subject> set_up_workloads(const std::string& device,
                                          std::vector<Workload> workloads,
                                          const GroupOptions& options,
                                          const std::atomic<bool>* cancelled) {
  return std::make_unique<Kernels>(device, std::move(workloads), options, cancelled);
}

std::unique_ptr<Subject> set_up_command(std::unique_ptr<Monitor> monitor,
                                        std::vector<std::string> words) {
  return std::make_unique<Program>(std::move(monitor), std::move(words));
}

}  // namespace cowatt::tune
