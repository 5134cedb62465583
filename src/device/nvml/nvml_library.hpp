#pragma once

#include <nvml.h>

#include <optional>
#include <string>

namespace cowatt::nvml {

// Only functions that read. Those that change a setting have no place in this program.
#define COWATT_NVML_REQUIRED(X) \
  X(nvmlInit)                   \
  X(nvmlShutdown)               \
  X(nvmlErrorString)            \
  X(nvmlSystemGetDriverVersion) \
  X(nvmlDeviceGetHandleByUUID)

#define COWATT_NVML_OPTIONAL(X)                   \
  X(nvmlDeviceGetDeviceHandleFromMigDeviceHandle) \
  X(nvmlDeviceGetTotalEnergyConsumption)          \
  X(nvmlDeviceGetPowerUsage)                      \
  X(nvmlDeviceGetFieldValues)                     \
  X(nvmlDeviceGetEnforcedPowerLimit)              \
  X(nvmlDeviceGetPowerManagementDefaultLimit)     \
  X(nvmlDeviceGetPowerManagementLimit)            \
  X(nvmlDeviceGetPowerManagementLimitConstraints) \
  X(nvmlDeviceGetSupportedMemoryClocks)           \
  X(nvmlDeviceGetSupportedGraphicsClocks)         \
  X(nvmlDeviceGetArchitecture)                    \
  X(nvmlDeviceGetClockInfo)                       \
  X(nvmlDeviceGetCurrentClocksEventReasons)       \
  X(nvmlDeviceGetComputeRunningProcesses)         \
  X(nvmlDeviceGetGraphicsRunningProcesses)        \
  X(nvmlDeviceGetMPSComputeRunningProcesses)      \
  X(nvmlDeviceGetMemoryInfo)                      \
  X(nvmlDeviceGetUtilizationRates)                \
  X(nvmlDeviceGetCount)                           \
  X(nvmlDeviceGetHandleByIndex)                   \
  X(nvmlDeviceGetName)                            \
  X(nvmlDeviceGetUUID)                            \
  X(nvmlDeviceGetMaxMigDeviceCount)               \
  X(nvmlDeviceGetMigDeviceHandleByIndex)          \
  X(nvmlDeviceGetAttributes)                      \
  X(nvmlGpmQueryDeviceSupport)                    \
  X(nvmlGpmSampleAlloc)                           \
  X(nvmlGpmSampleFree)                            \
  X(nvmlGpmSampleGet)                             \
  X(nvmlGpmMetricsGet)

/// NVML, loaded and initialised while this object lives. An optional function may be null.
class Library {
 public:
  /// Throws a machine error if NVML is absent or cannot reach the driver.
  Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  // NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator.
#define COWATT_DECLARE(name) decltype(&::name) name = nullptr;
  COWATT_NVML_REQUIRED(COWATT_DECLARE)
  COWATT_NVML_OPTIONAL(COWATT_DECLARE)
#undef COWATT_DECLARE
  /// Spelled out because newer headers deprecate it, while older drivers lack its successor.
  nvmlReturn_t (*get_temperature)(nvmlDevice_t, nvmlTemperatureSensors_t, unsigned*) = nullptr;

  [[nodiscard]] std::string driver_version() const;
  /// The card or MIG instance with this "GPU-..." or "MIG-..." UUID.
  [[nodiscard]] std::optional<nvmlDevice_t> find(const std::string& uuid) const;

  /// Calls `function`, and says whether that worked. Throws only if the GPU is lost.
  template <typename Function, typename... Arguments>
  bool attempt(Function function, Arguments... arguments) const {
    return function != nullptr && succeeded(function(arguments...));
  }

 private:
  [[nodiscard]] bool succeeded(nvmlReturn_t status) const;
};

}  // namespace cowatt::nvml
