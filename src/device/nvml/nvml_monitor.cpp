#include "device/nvml/nvml_monitor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/nvml/nvml_sensors.hpp"

namespace cowatt::nvml {
namespace {

template <typename Function>
std::string text_of(const Library& library, Function function, nvmlDevice_t handle) {
  std::array<char, 128> text{};
  library.attempt(function, handle, text.data(), unsigned{text.size()});
  return text.data();
}

nvmlDevice_t handle_of(const Library& library, const std::string& uuid) {
  if (const auto handle = library.find(uuid)) {
    return *handle;
  }
  throw Error(Fault::machine, fmt::format("NVML does not know the GPU {}", uuid),
              "check that 'nvidia-smi -L' lists it");
}

std::optional<nvmlMemory_t> memory_of(const Library& library, nvmlDevice_t handle) {
  nvmlMemory_t memory{};
  return library.attempt(library.nvmlDeviceGetMemoryInfo, handle, &memory) && memory.total > 0
             ? std::optional(memory)
             : std::nullopt;
}

double total_bytes(const Library& library, nvmlDevice_t handle) {
  return static_cast<double>(memory_of(library, handle).value_or(nvmlMemory_t{}).total);
}

std::vector<Device> instances_of(const Library& library, nvmlDevice_t card) {
  unsigned slots = 0;
  library.attempt(library.nvmlDeviceGetMaxMigDeviceCount, card, &slots);
  std::vector<Device> instances;
  for (unsigned slot = 0; slot < slots; ++slot) {
    if (nvmlDevice_t handle{};
        library.attempt(library.nvmlDeviceGetMigDeviceHandleByIndex, card, slot, &handle)) {
      nvmlDeviceAttributes_t attributes{};
      library.attempt(library.nvmlDeviceGetAttributes, handle, &attributes);
      // Its name is the card's, followed by "MIG 3g.40gb".
      const std::string name = text_of(library, library.nvmlDeviceGetName, handle);
      instances.push_back({.uuid = text_of(library, library.nvmlDeviceGetUUID, handle),
                           .profile = name.empty() ? "MIG" : name.substr(name.rfind(' ') + 1),
                           .sms = static_cast<int>(attributes.multiprocessorCount),
                           .memory_bytes = total_bytes(library, handle)});
    }
  }
  return instances;
}

/// Whether CUDA_VISIBLE_DEVICES leaves `instance` to this process. A card that is named by its
/// index or UUID brings all its instances.
bool allowed(const Device& instance, bool card_visible) {
  const char* variable = std::getenv("CUDA_VISIBLE_DEVICES");
  if (variable == nullptr) {
    return true;
  }
  bool names_instances = false;
  for (const std::string& entry : split(lower(variable), ',')) {
    if (trim(entry).starts_with("mig-")) {
      names_instances = true;
      if (lower(instance.uuid).starts_with(trim(entry))) {
        return true;
      }
    }
  }
  return card_visible && !names_instances;
}

class NvmlMonitor final : public Monitor {
 public:
  explicit NvmlMonitor(CardInfo card)
      : info_(std::move(card)),
        card_(handle_of(library_, info_.uuid)),
        sensors_(library_, info_.uuid) {
    for (const Device& device : info_.devices) {
      devices_.push_back(handle_of(library_, device.uuid));
    }
  }

  [[nodiscard]] const CardInfo& info() const override { return info_; }
  Clock& clock() override { return clock_; }
  Sensors& sensors() override { return sensors_; }

  std::optional<double> busy_pct() override {
    nvmlUtilization_t use{};
    return library_.attempt(library_.nvmlDeviceGetUtilizationRates, card_, &use)
               ? std::optional<double>(use.gpu)
               : std::nullopt;
  }

  std::optional<double> free_bytes(std::size_t device) override {
    const auto memory = memory_of(library_, devices_.at(device));
    return memory ? std::optional(static_cast<double>(memory->free)) : std::nullopt;
  }

  std::optional<std::vector<GpuProcess>> processes(std::size_t device) override {
    std::vector<GpuProcess> all;
    if (!list(library_.nvmlDeviceGetComputeRunningProcesses, devices_.at(device), all)) {
      return std::nullopt;
    }
    // Some drivers list MPS clients in both.
    list(library_.nvmlDeviceGetMPSComputeRunningProcesses, devices_.at(device), all);
    return all;
  }

 private:
  /// Adds those that `all` did not have.
  template <typename Function>
  bool list(Function function, nvmlDevice_t handle, std::vector<GpuProcess>& all) {
    auto count = static_cast<unsigned>(buffer_.size());
    if (!library_.attempt(function, handle, &count, buffer_.data())) {
      return false;
    }
    const auto earlier = static_cast<std::ptrdiff_t>(all.size());
    for (const nvmlProcessInfo_t& entry : std::span(buffer_).first(count)) {
      const auto pid = static_cast<int>(entry.pid);
      if (std::ranges::count(all.begin(), all.begin() + earlier, pid, &GpuProcess::pid) == 0) {
        const bool told = entry.usedGpuMemory != static_cast<unsigned long long>(-1);
        all.push_back(
            {pid, told ? std::optional(static_cast<double>(entry.usedGpuMemory)) : std::nullopt});
      }
    }
    return true;
  }

  Library library_;
  CardInfo info_;
  nvmlDevice_t card_;
  NvmlSensors sensors_;
  std::vector<nvmlDevice_t> devices_;
  std::vector<nvmlProcessInfo_t> buffer_{1024};
  HostClock clock_;
};

}  // namespace

std::vector<CardInfo> list_cards(std::span<const VisibleGpu> visible) {
  const Library library;
  std::vector<CardInfo> cards;
  const auto add_instances = [&](nvmlDevice_t card, bool card_visible) {
    CardInfo info{.name = text_of(library, library.nvmlDeviceGetName, card),
                  .uuid = text_of(library, library.nvmlDeviceGetUUID, card),
                  .driver = library.driver_version(),
                  .memory_bytes = total_bytes(library, card),
                  .devices = instances_of(library, card)};
    std::erase_if(info.devices, [&](const Device& one) { return !allowed(one, card_visible); });
    if (!info.devices.empty() && std::ranges::count(cards, info.uuid, &CardInfo::uuid) == 0) {
      cards.push_back(std::move(info));
    }
  };
  for (const VisibleGpu& gpu : visible) {
    nvmlDevice_t handle = handle_of(library, gpu.uuid);
    if (!gpu.uuid.starts_with("MIG-")) {
      cards.push_back(
          {.name = gpu.name,
           .uuid = gpu.uuid,
           .driver = library.driver_version(),
           .memory_bytes = total_bytes(library, handle),
           .devices = {
               {.uuid = gpu.uuid, .sms = gpu.sms, .memory_bytes = total_bytes(library, handle)}}});
    } else if (library.attempt(library.nvmlDeviceGetDeviceHandleFromMigDeviceHandle, handle,
                               &handle)) {
      add_instances(handle, true);
    }
  }
  unsigned count = 0;
  library.attempt(library.nvmlDeviceGetCount, &count);
  for (unsigned index = 0; index < count; ++index) {
    if (nvmlDevice_t card{}; library.attempt(library.nvmlDeviceGetHandleByIndex, index, &card)) {
      add_instances(card, false);
    }
  }
  return cards;
}

std::unique_ptr<Monitor> open_monitor(CardInfo card) {
  return std::make_unique<NvmlMonitor>(std::move(card));
}

}  // namespace cowatt::nvml
