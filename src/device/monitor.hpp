#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/shell.hpp"
#include "device/clock.hpp"
#include "device/sensors.hpp"

namespace cowatt {

/// Where CUDA looks for an MPS daemon, and a folder that cannot hold one.
inline constexpr const char* kMpsPipeVariable = "CUDA_MPS_PIPE_DIRECTORY";
inline constexpr const char* kNoMpsFolder = "/dev/null/no-mps";

/// What a process can be given to run on: a whole card, or one of its MIG instances.
struct Device {
  /// For CUDA_VISIBLE_DEVICES: "GPU-..." or "MIG-...".
  std::string uuid;
  /// An instance's, such as "3g.40gb"; empty for a whole card.
  std::string profile;
  int sms = 0;
  double memory_bytes = 0;

  [[nodiscard]] bool mig() const { return !profile.empty(); }
};

struct CardInfo {
  std::string name;
  std::string uuid;
  std::string driver;
  Origin origin = Origin::measured;
  /// The whole card's.
  double memory_bytes = 0;
  /// The card itself or, in MIG mode, those of its instances that were chosen.
  std::vector<Device> devices;
};

struct GpuProcess {
  /// As the driver knows it, which in a container may be the host's number.
  int pid = 0;
  std::optional<double> memory_bytes;
};

/// Watches a card that other processes use. It makes no CUDA context, so it costs them no memory
/// and no power. Its clock is the host's. One thread at a time may use it.
class Monitor {
 public:
  virtual ~Monitor() = default;

  [[nodiscard]] virtual const CardInfo& info() const = 0;
  [[nodiscard]] virtual Clock& clock() = 0;
  /// The whole card's, also in MIG mode.
  [[nodiscard]] virtual Sensors& sensors() = 0;
  /// The part of the last second or less in which any kernel ran. Empty in MIG mode.
  [[nodiscard]] virtual std::optional<double> busy_pct() = 0;

  // `device` is a position in `info().devices`. What the driver does not tell is empty.
  [[nodiscard]] virtual std::optional<double> free_bytes(std::size_t device) = 0;
  /// Those that compute on it, MPS servers and their clients included.
  [[nodiscard]] virtual std::optional<std::vector<GpuProcess>> processes(std::size_t device) = 0;

  /// What a process needs besides CUDA_VISIBLE_DEVICES to use this card.
  [[nodiscard]] virtual Variables variables() const { return {}; }
};

/// One monitor for each card that `devices` name, or with none named, for each visible card. A name
/// is an index among the GPUs that CUDA shows, the start of a card's or an instance's UUID, or
/// "sim" for one more simulated card. Throws a machine error if there is no such GPU.
[[nodiscard]] std::vector<std::unique_ptr<Monitor>> watch_gpus(
    std::span<const std::string> devices);

}  // namespace cowatt
