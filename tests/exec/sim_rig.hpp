#pragma once

#include <atomic>
#include <string>
#include <utility>
#include <vector>

#include "device/demands.hpp"
#include "device/sim/sim_gpu.hpp"
#include "exec/rig.hpp"
#include "sharing/green.hpp"

namespace cowatt::test {

inline Workload made_up(const std::string& name, const Demand& demand) {
  return {.name = name, .parameters = "n=1", .source_hash = "v1", .demand = demand};
}

/// Two that gain from sharing.
inline std::vector<Workload> math_and_stream() {
  return {made_up("math", kArithmetic), made_up("stream", kStreaming)};
}

/// A card on which `mishap` befalls "stream" in a lane of `unlucky_sms`.
inline sim::SimOptions troubled(sim::Mishap mishap, int unlucky_sms) {
  return {.mishap = [=](const Demand& demand, int sms) {
    return demand.dram_bytes > 0 && sms == unlucky_sms ? mishap : sim::Mishap::none;
  }};
}

/// A simulated GPU with workloads set up on it.
struct SimRig {
  explicit SimRig(sim::SimOptions options = {},
                  const std::vector<Workload>& workloads = math_and_stream())
      : gpu(std::move(options)) {
    for (const Workload& workload : workloads) {
      rig.add(workload);
    }
  }

  /// "stream" on `stream_sms`, and "math" on the rest with the remainder.
  [[nodiscard]] Configuration split(double stream_sms = 48) const {
    return on_green(gpu.info(), rig.names(), std::vector{sim::kSms - stream_sms, stream_sms}, 0)
        .value();
  }

  sim::SimGpu gpu;
  std::atomic<bool> cancelled = false;
  Rig rig{gpu, &cancelled};
};

}  // namespace cowatt::test
