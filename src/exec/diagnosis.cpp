#include "exec/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/build_info.hpp"
#include "core/text.hpp"
#include "device/monitor.hpp"
#include "device/open_gpu.hpp"
#include "exec/mps_daemon.hpp"
#include "exec/rig.hpp"
#include "meter/energy_meter.hpp"
#include "workloads/toolbox.hpp"
#include "workloads/user/nvrtc.hpp"

#if COWATT_HAVE_CUDA
#include "device/cuda/plain_client.hpp"
#endif

namespace cowatt {
namespace {

Finding reading(const char* topic, std::optional<double> value, const char* unit,
                const char* if_absent = "the card does not report it; it is left empty in trials") {
  return {topic, value.has_value(), value ? fmt::format("{:.0f} {}", *value, unit) : if_absent};
}

/// `probe` returns the detail, or throws.
template <typename Probe>
Finding attempt(const char* topic, Probe probe) {
  try {
    return {topic, true, probe()};
  } catch (const Error& error) {
    return {topic, false, fmt::format("{}; {}", error.what(), error.remedy())};
  }
}

/// Returns whether energy can be measured at all.
bool check_sensors(Gpu& gpu, std::vector<Finding>& findings) {
  Sensors& sensors = gpu.sensors();
  sensors.start_counters();
  std::optional<double> tick_s;
  Finding counter = attempt("energy_counter", [&] {
    tick_s = EnergyMeter(gpu.clock(), sensors).tick_s();
    return tick_s ? fmt::format("steps every {:.0f} ms", *tick_s * 1e3)
                  : "absent or standing still; energy is integrated from power readings";
  });
  const bool measurable = counter.works;
  counter.works = tick_s.has_value();
  findings.push_back(counter);
  findings.push_back(reading("power", sensors.power_w(),
                             sensors.power_smoothing_s() > 0 ? "W, perhaps a mean over 1 s" : "W",
                             "not reported, so the energy counter has no second opinion"));
  Finding limit = reading("power_limit", sensors.power_limit_w(), "W");
  if (const auto usual = sensors.default_power_limit_w();
      usual && usual != sensors.power_limit_w()) {
    limit.detail += fmt::format(" (the default is {:.0f} W)", *usual);
  }
  findings.push_back(limit);

  const Observations seen = sensors.observe();
  findings.push_back(reading("memory_power", seen.memory_power_w, "W"));
  findings.push_back(reading("core_clock", seen.core_mhz, "MHz"));
  findings.push_back(reading("memory_clock", seen.mem_mhz, "MHz"));
  findings.push_back(reading("temperature", seen.temperature_c, "°C"));
  constexpr double kCounterSpacingS = 0.11;
  gpu.clock().sleep_s(kCounterSpacingS);
  const bool counters = sensors.read_counters().sm_pct.has_value();
  findings.push_back({"gpm_counters", counters,
                      counters ? "SM, occupancy, DRAM, tensor, FP32 and FP64 use"
                               : "they need Hopper or later; trials go without them"});
  return measurable;
}

void check_mechanisms(const GpuInfo& gpu, std::vector<Finding>& findings) {
  findings.push_back(
      {"streams", true,
       fmt::format("priorities 0 to {}, {} connections", gpu.top_priority,
                   gpu.connections ? std::to_string(*gpu.connections) : "the default count of")});
  const SmLayout& sms = gpu.sms;
  findings.push_back({"green_contexts", sms.groups > 0,
                      sms.groups > 0 ? fmt::format("{} groups of {} SMs and a remainder of {}",
                                                   sms.groups, sms.group_sms, sms.remainder_sms())
                                     : sms.why_none + "; a study tries streams only"});
}

std::string check_time_slicing([[maybe_unused]] const GpuInfo& gpu) {
#if COWATT_HAVE_CUDA
  if (gpu.origin == Origin::measured &&
      !cuda::admits_several_processes(static_cast<int>(select_gpu(gpu.uuid, visible_gpus())))) {
    throw Error(Fault::machine, "the compute mode admits one process at a time",
                "processes can share it through MPS only");
  }
#endif
  return "several processes may use it at once";
}

std::string check_mps() {
  const auto program = find_program(kMpsProgram);
  if (!program) {
    throw Error(Fault::machine, fmt::format("{} is not in PATH", kMpsProgram),
                "install the driver's compute utilities");
  }
  if (const auto site = site_mps()) {
    return fmt::format("the site's daemon answers in {}, and will be joined",
                       site->pipe_folder().string());
  }
  return fmt::format("{} can start a private daemon; --check-mps tries it", program->string());
}

std::string check_mig(const GpuInfo& gpu) {
  if (!gpu.mig) {
    throw Error(Fault::machine, "the card is not divided", "cowatt uses only instances that exist");
  }
  for (const auto& monitor : watch_gpus({})) {
    const std::vector<Device>& instances = monitor->info().devices;
    if (std::ranges::count(instances, gpu.uuid, &Device::uuid) > 0) {
      std::vector<std::string> profiles(instances.size());
      std::ranges::transform(instances, profiles.begin(), &Device::profile);
      return fmt::format("{} of this card: {}", count_of(instances.size(), "visible instance"),
                         join(profiles, ", "));
    }
  }
  throw Error(Fault::machine, "NVML does not list this instance", "see 'nvidia-smi -L'");
}

/// Returns whether kernels can be loaded.
bool check_software(Compute& compute, std::vector<Finding>& findings) {
  findings.push_back(attempt("kernels", [&] {
    const Toolbox loaded(compute);
    return "the built-in ones load";
  }));
  const bool kernels = findings.back().works;
  findings.push_back(attempt("cublas", [&] { return "version " + compute.blas_version(); }));
  findings.push_back(attempt("nvrtc", [] {
    require_nvrtc();
    return "your .cu files can be compiled";
  }));
  return kernels;
}

}  // namespace

Diagnosis diagnose(Gpu& gpu) {
  Diagnosis diagnosis{.gpu = gpu.info()};
  std::vector<Finding>& findings = diagnosis.findings;
  const bool measurable = check_sensors(gpu, findings);
  check_mechanisms(gpu.info(), findings);
  const bool kernels = gpu.compute() == nullptr || check_software(*gpu.compute(), findings);
  const auto intruders = find_intruders(gpu.sensors());
  if (gpu.sensors().foreign_processes()) {
    findings.push_back({"free", !intruders, intruders.value_or("no other process computes on it")});
  } else {
    findings.push_back({"free", false, "unknown: the driver does not list the GPU's processes"});
  }
  diagnosis.ready = measurable && kernels && !intruders;
  return diagnosis;
}

std::vector<Finding> diagnose_processes(const GpuInfo& gpu) {
  return {attempt("time_slicing", [&] { return check_time_slicing(gpu); }),
          attempt("mps", check_mps), attempt("mig", [&] { return check_mig(gpu); })};
}

}  // namespace cowatt
