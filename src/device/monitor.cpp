#include "device/monitor.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "core/build_info.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "device/open_gpu.hpp"
#include "device/sim/live_card.hpp"

#if COWATT_HAVE_CUDA
#include "device/nvml/nvml_monitor.hpp"
#endif

namespace cowatt {
namespace {

/// While it lives, initialising CUDA does not make this process an MPS client.
class AwayFromMps {
 public:
  AwayFromMps() {
    if (const char* folder = std::getenv(kMpsPipeVariable)) {
      earlier_ = folder;
    }
    setenv(kMpsPipeVariable, kNoMpsFolder, 1);
  }
  AwayFromMps(const AwayFromMps&) = delete;
  AwayFromMps& operator=(const AwayFromMps&) = delete;
  ~AwayFromMps() {
    if (earlier_) {
      setenv(kMpsPipeVariable, earlier_->c_str(), 1);
    } else {
      unsetenv(kMpsPipeVariable);
    }
  }

 private:
  std::optional<std::string> earlier_;
};

/// Those of `cards` and of their instances that `names` ask for.
[[maybe_unused]] std::vector<CardInfo> chosen(std::vector<CardInfo> cards,
                                              std::span<const std::string> names) {
  if (names.empty()) {
    return cards;
  }
  std::vector<VisibleGpu> whole;
  std::vector<VisibleGpu> instances;
  for (const CardInfo& card : cards) {
    whole.push_back({card.name, card.uuid});
    for (const Device& device : card.devices) {
      if (device.mig()) {
        instances.push_back({device.profile, device.uuid});
      }
    }
  }
  std::set<std::string> uuids;
  for (const std::string& name : names) {
    const auto& among = lower(name).starts_with("mig-") && !instances.empty() ? instances : whole;
    uuids.insert(among[select_gpu(name, among)].uuid);
  }
  for (CardInfo& card : cards) {
    std::erase_if(card.devices, [&](const Device& device) {
      return !uuids.contains(card.uuid) && !uuids.contains(device.uuid);
    });
  }
  std::erase_if(cards, [](const CardInfo& card) { return card.devices.empty(); });
  return cards;
}

}  // namespace

std::vector<std::unique_ptr<Monitor>> watch_gpus(std::span<const std::string> devices) {
  std::vector<std::unique_ptr<Monitor>> monitors;
  for (const std::string& name : devices) {
    if (lower(name) == "sim") {
      monitors.push_back(sim::open_live_card(static_cast<int>(monitors.size())));
    } else {
      check_gpu_name(name);
    }
  }
  if (!monitors.empty()) {
    if (monitors.size() < devices.size()) {
      throw Error(Fault::input, "--device mixes simulated and real GPUs", "name one kind only");
    }
    return monitors;
  }
  const AwayFromMps away;
  [[maybe_unused]] const std::vector<VisibleGpu> visible = visible_gpus();
#if COWATT_HAVE_CUDA
  for (CardInfo& card : chosen(nvml::list_cards(visible), devices)) {
    monitors.push_back(nvml::open_monitor(std::move(card)));
  }
#endif
  if (monitors.empty()) {
    throw Error(Fault::machine, "NVML lists none of the MIG instances that CUDA shows",
                "name them in CUDA_VISIBLE_DEVICES by the UUIDs of 'nvidia-smi -L'");
  }
  return monitors;
}

}  // namespace cowatt
