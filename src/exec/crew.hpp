#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "device/monitor.hpp"
#include "device/open_gpu.hpp"
#include "exec/rig.hpp"

namespace cowatt {

class MpsDaemon;
class Store;
class Worker;

struct CrewOptions {
  /// Among timeslice and mps, or mig alone.
  std::set<Mechanism> mechanisms;
  /// Whether to go without MPS where it cannot be had, which is otherwise an error.
  bool mps_optional = false;
  bool mps_shares = false;
  /// How long a command may take to start, or over a unit of work.
  double command_timeout_s = 120;
};

/// Where one member runs, and whose outputs it writes.
struct Berth {
  std::unique_ptr<Lane> lane;
  Kernel* kernel = nullptr;
};

/// The child processes of a study, with the GPU that they share. Commands always run in one, and
/// kernels do under time-slicing, MPS and MIG. A process lives as long as its lanes, and a private
/// MPS daemon as long as its clients, so one trial's fault cannot reach the next.
class Crew {
 public:
  /// Opens the GPU, with no context if nothing will run in this process. Throws if it cannot run
  /// `workloads` under the mechanisms.
  Crew(const GpuOptions& gpu, CrewOptions options, std::span<const Workload> workloads);

  [[nodiscard]] Gpu& gpu() const { return *gpu_; }
  /// What a user should know about the mechanisms.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// For `Rig::add`: sets up and checks a kernel that never runs in this process, in a worker.
  void try_out(const Rig& rig, Workload& workload);
  /// If shares were asked for, finds those that pass the canary. No other is ever used.
  void check_shares(Store& store);

  [[nodiscard]] bool has_commands() const { return !commands_.empty(); }
  [[nodiscard]] bool has_command(const Configuration& configuration) const;
  /// `workload` alone on as much of the GPU as it can have.
  [[nodiscard]] Configuration alone(const std::string& workload) const;
  /// The ways in which `group` can run under the crew's mechanisms.
  [[nodiscard]] std::vector<Configuration> ways(std::span<const std::string> group) const;
  /// Whether `configuration` needs child processes, and whether it is one that they can run.
  [[nodiscard]] bool takes(const Configuration& configuration) const;
  [[nodiscard]] bool offers(const Configuration& configuration) const;

  /// For a configuration that it `offers`, in the members' order. The kernels are set up, and have
  /// attached to MPS; the commands are not yet started.
  [[nodiscard]] std::vector<Berth> open(Rig& rig, const Configuration& configuration);
  [[nodiscard]] std::vector<std::shared_ptr<Worker>> workers() const;

  /// As `find_intruders`, but it can tell only while there are no workers: in a container, the
  /// driver's numbers for them are not this process's.
  [[nodiscard]] std::optional<std::string> intruders();

 private:
  void watch_card(const GpuOptions& gpu);
  void settle_mps();
  [[nodiscard]] bool uses(Mechanism mechanism) const {
    return options_.mechanisms.contains(mechanism);
  }
  [[nodiscard]] std::shared_ptr<Worker> hire(const Workload& workload, const std::string& device,
                                             bool under_mps, std::optional<int> share_pct);

  CrewOptions options_;
  double kernel_timeout_s_;
  std::set<std::string> commands_;
  std::unique_ptr<Gpu> gpu_;
  /// Of a watched card.
  std::vector<Device> instances_;
  Variables card_variables_;
  std::set<int> shares_pct_;
  std::vector<std::string> warnings_;

  std::weak_ptr<const MpsDaemon> daemon_;
  /// By workload, device, use of MPS and share, so that the phases of a plan have them in common.
  std::map<std::tuple<std::string, std::string, bool, std::optional<int>>, std::weak_ptr<Worker>>
      workers_;
  /// Whether the driver may still list processes that have just ended.
  bool lingering_ = false;
};

}  // namespace cowatt
