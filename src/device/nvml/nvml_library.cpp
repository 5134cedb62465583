#include "device/nvml/nvml_library.hpp"

#include <fmt/core.h>

#include <array>

#include "core/error.hpp"
#include "device/shared_library.hpp"

namespace cowatt::nvml {

Library::Library() {
  const SharedLibrary library("libnvidia-ml.so.1",
                              "install the NVIDIA driver with its utilities; in a container, add "
                              "'utility' to NVIDIA_DRIVER_CAPABILITIES");
  // NOLINTBEGIN(bugprone-macro-parentheses): `name` is a member.
#define COWATT_REQUIRE(name) name = library.require<decltype(name)>(COWATT_SYMBOL_NAME(name));
#define COWATT_FIND(name) name = library.find<decltype(name)>(COWATT_SYMBOL_NAME(name));
  // NOLINTEND(bugprone-macro-parentheses)
  COWATT_NVML_REQUIRED(COWATT_REQUIRE)
  COWATT_NVML_OPTIONAL(COWATT_FIND)
  get_temperature = library.find<decltype(get_temperature)>("nvmlDeviceGetTemperature");

  if (const nvmlReturn_t status = nvmlInit(); status != NVML_SUCCESS) {
    throw Error(Fault::machine,
                fmt::format("nvmlInit failed: {} ({})", nvmlErrorString(status), int{status}),
                "check that nvidia-smi works; after a driver update, reboot");
  }
}

Library::~Library() { nvmlShutdown(); }

std::string Library::driver_version() const {
  std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> text{};
  return attempt(nvmlSystemGetDriverVersion, text.data(), unsigned{text.size()}) ? text.data()
                                                                                 : "unknown";
}

std::optional<nvmlDevice_t> Library::find(const std::string& uuid) const {
  nvmlDevice_t device{};
  if (nvmlDeviceGetHandleByUUID(uuid.c_str(), &device) != NVML_SUCCESS) {
    return std::nullopt;
  }
  return device;
}

bool Library::succeeded(nvmlReturn_t status) const {
  if (status == NVML_ERROR_GPU_IS_LOST) {
    throw Error(Fault::machine, fmt::format("NVML: {} ({})", nvmlErrorString(status), int{status}),
                "have an administrator look at the GPU");
  }
  return status == NVML_SUCCESS;
}

}  // namespace cowatt::nvml
