#include "fakes/nvml_settings.hpp"

#include <nvml.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fakes/machine.hpp"

using fake::machine;

namespace {

constexpr unsigned kTopMemoryMhz = 3200;
constexpr unsigned kLowMemoryMhz = 800;
constexpr unsigned kTopCoreMhz = 1980;
constexpr unsigned kLeastLimitMw = 200'000;
constexpr unsigned kMostLimitMw = 700'000;

struct State {
  unsigned core_mhz = 0;
  unsigned mem_mhz = 0;
  unsigned limit_mw = 1000 * machine().number("limit_w", 700);
  int steps = 0;
};

std::string file_of(int index) {
  const char* folder = std::getenv("COWATT_FAKE_SETTINGS");
  return folder != nullptr ? std::string(folder) + "/" + std::to_string(index) : "";
}

State load(int index) {
  State state;
  std::ifstream(file_of(index)) >> state.core_mhz >> state.mem_mhz >> state.limit_mw >> state.steps;
  return state;
}

int index_of(nvmlDevice_t device) {
  for (int index = 0; index < machine().gpus(); ++index) {
    if (nvmlDevice_t card{};
        nvmlDeviceGetHandleByUUID(fake::uuid(index, false).c_str(), &card) == NVML_SUCCESS &&
        card == device) {
      return index;
    }
  }
  std::abort();
}

/// Descending, as the driver lists them. The low memory clock allows only the lower ones.
std::vector<unsigned> core_clocks(unsigned memory_mhz) {
  std::vector<unsigned> clocks;
  for (unsigned mhz = memory_mhz == kLowMemoryMhz ? 1380 : kTopCoreMhz; mhz >= 480; mhz -= 150) {
    clocks.push_back(mhz);
  }
  return clocks;
}

nvmlReturn_t give(const std::vector<unsigned>& clocks, unsigned* count, unsigned* list) {
  const bool fits = *count >= clocks.size();
  *count = static_cast<unsigned>(clocks.size());
  if (fits) {
    std::ranges::copy(clocks, list);
  }
  return fits ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

}  // namespace

unsigned fake::clock_mhz(int index, bool memory) {
  const State state = load(index);
  const unsigned locked = memory ? state.mem_mhz : state.core_mhz;
  const unsigned top = memory ? kTopMemoryMhz : kTopCoreMhz;
  return locked != 0 ? locked : top;
}

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t /*device*/, nvmlDeviceArchitecture_t* arch) {
  *arch = machine().number("architecture", NVML_DEVICE_ARCH_AMPERE);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSupportedMemoryClocks(nvmlDevice_t /*device*/, unsigned* count,
                                                unsigned* clocksMHz) {
  return give({kTopMemoryMhz, kLowMemoryMhz}, count, clocksMHz);
}

nvmlReturn_t nvmlDeviceGetSupportedGraphicsClocks(nvmlDevice_t /*device*/, unsigned memoryClockMHz,
                                                  unsigned* count, unsigned* clocksMHz) {
  return memoryClockMHz == kTopMemoryMhz || memoryClockMHz == kLowMemoryMhz
             ? give(core_clocks(memoryClockMHz), count, clocksMHz)
             : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t /*device*/,
                                                          unsigned* minLimit, unsigned* maxLimit) {
  *minLimit = kLeastLimitMw;
  *maxLimit = kMostLimitMw;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerManagementLimit(nvmlDevice_t device, unsigned* limit) {
  *limit = load(index_of(device)).limit_mw;
  return NVML_SUCCESS;
}

// A build for a shared GPU does not hold the setters' names, even here.
#if COWATT_CLOCK_CONTROL

namespace {

void step(int index, State& state) {
  const std::string file = file_of(index);
  if (file.empty()) {
    std::abort();
  }
  std::ofstream(file + ".new") << state.core_mhz << ' ' << state.mem_mhz << ' ' << state.limit_mw
                               << ' ' << ++state.steps;
  std::filesystem::rename(file + ".new", file);
  if (state.steps == machine().number("kill_at", 0)) {
    if (const int victim = machine().number("victim", 0); victim > 1) {
      kill(victim, SIGKILL);
    }
    if (machine().has("kill_self")) {
      raise(SIGKILL);
    }
  }
}

nvmlReturn_t change(nvmlDevice_t device, unsigned State::* field, unsigned value,
                    nvmlReturn_t status) {
  const int index = index_of(device);
  State state = load(index);
  step(index, state);
  if (machine().has("no_permission")) {
    status = NVML_ERROR_NO_PERMISSION;
  } else if (field == &State::mem_mhz && machine().has("no_memory_lock")) {
    status = NVML_ERROR_NOT_SUPPORTED;
  }
  if (status == NVML_SUCCESS && !machine().has("deaf")) {
    state.*field = value;
  }
  step(index, state);
  return status;
}

nvmlReturn_t valid_if(bool valid) { return valid ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT; }

}  // namespace

nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned minGpuClockMHz,
                                          unsigned maxGpuClockMHz) {
  return change(device, &State::core_mhz, maxGpuClockMHz,
                valid_if(minGpuClockMHz <= maxGpuClockMHz));
}

nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device) {
  return change(device, &State::core_mhz, 0,
                machine().has("no_reset") ? NVML_ERROR_UNKNOWN : NVML_SUCCESS);
}

nvmlReturn_t nvmlDeviceSetMemoryLockedClocks(nvmlDevice_t device, unsigned minMemClockMHz,
                                             unsigned maxMemClockMHz) {
  return change(device, &State::mem_mhz, maxMemClockMHz,
                valid_if(minMemClockMHz <= maxMemClockMHz));
}

nvmlReturn_t nvmlDeviceResetMemoryLockedClocks(nvmlDevice_t device) {
  return change(device, &State::mem_mhz, 0, NVML_SUCCESS);
}

nvmlReturn_t nvmlDeviceSetPowerManagementLimit(nvmlDevice_t device, unsigned limit) {
  return change(device, &State::limit_mw, limit,
                valid_if(limit >= kLeastLimitMw && limit <= kMostLimitMw));
}

#endif
