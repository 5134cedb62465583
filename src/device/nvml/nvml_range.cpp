#include "device/nvml/nvml_range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/text_file.hpp"

namespace cowatt::nvml {
namespace {

template <typename Function, typename... Arguments>
std::vector<int> list_clocks(const Library& library, Function function, Arguments... arguments) {
  std::vector<unsigned> listed(4096);
  auto count = static_cast<unsigned>(listed.size());
  if (!library.attempt(function, arguments..., &count, listed.data())) {
    return {};
  }
  const std::set<int> ascending(listed.begin(), listed.begin() + count);
  return {ascending.begin(), ascending.end()};
}

}  // namespace

nvmlDevice_t whole_card(const Library& library, const std::string& uuid) {
  const auto card = uuid.starts_with("GPU-") ? library.find(uuid) : std::nullopt;
  if (!card) {
    throw Error(Fault::machine, fmt::format("NVML knows no whole card '{}'", excerpt(uuid)),
                "give a UUID that starts with GPU-, as 'nvidia-smi -L' lists them");
  }
  return *card;
}

SettingRange read_range(const Library& library, nvmlDevice_t card) {
  SettingRange range;
  // Nothing asks whether a clock can be locked, so this goes by NVIDIA's manuals.
  nvmlDeviceArchitecture_t architecture = NVML_DEVICE_ARCH_UNKNOWN;
  library.attempt(library.nvmlDeviceGetArchitecture, card, &architecture);
  if (architecture >= NVML_DEVICE_ARCH_VOLTA) {
    for (const int mhz : list_clocks(library, library.nvmlDeviceGetSupportedMemoryClocks, card)) {
      auto cores = list_clocks(library, library.nvmlDeviceGetSupportedGraphicsClocks, card,
                               static_cast<unsigned>(mhz));
      if (!cores.empty()) {
        range.clocks_mhz[mhz] = std::move(cores);
      }
    }
  }
  range.locks_memory = range.clocks_mhz.size() > 1 && architecture >= NVML_DEVICE_ARCH_AMPERE &&
                       architecture != NVML_DEVICE_ARCH_HOPPER;

  unsigned least_mw = 0;
  unsigned most_mw = 0;
  unsigned now_mw = 0;
  if (library.attempt(library.nvmlDeviceGetPowerManagementLimitConstraints, card, &least_mw,
                      &most_mw) &&
      library.attempt(library.nvmlDeviceGetPowerManagementLimit, card, &now_mw)) {
    range.least_limit_w = static_cast<int>((least_mw + 999) / 1000);
    range.limit_w = static_cast<int>(std::min(now_mw, most_mw) / 1000);
  }
  return range;
}

}  // namespace cowatt::nvml
