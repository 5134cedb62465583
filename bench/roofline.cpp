// Each workload's share of its roofline, against ceilings measured on the same card.
// Usage: roofline_bench [WORKLOAD...]

#include <algorithm>
#include <array>
#include <cmath>

#include "ceilings.hpp"
#include "harness.hpp"
#include "workloads/images.hpp"
#include "workloads/toolbox.hpp"

namespace cowatt {
EmbeddedImages ceiling_images();
}  // namespace cowatt

namespace {

using namespace cowatt;
using namespace cowatt::bench;

struct Ceiling {
  const char* name;
  const char* unit;
  double per_s;
};

/// The best of some short bursts, which the power limit has no time to slow.
double peak_per_s(Compute& compute, double amount, const std::function<void(Stream&)>& enqueue) {
  double best = 0;
  for (int burst = 0; burst < 12; ++burst) {
    enqueue(compute.stream());
    best = std::max(best, amount / compute.time_s(enqueue));
  }
  return best;
}

/// In the order of `Pipe`, then DRAM and L2.
std::array<Ceiling, 5> measure_ceilings(Compute& compute, const GpuInfo& info) {
  const DeviceArray<float> in(compute, std::size_t{1} << 29);
  const DeviceArray<float> out(compute, in.size());
  Toolbox(compute).fill_random({in.data(), in.size(), Element::f32}, -1, 1, 1);
  const auto module = compute.load(ceiling_images().at("ceilings"));
  const std::size_t threads = std::size_t{256} * info.sms.total * kCeilingThreads;
  const auto cached = std::bit_floor(static_cast<unsigned>(info.l2_bytes / 3 / 16));
  const auto kernel = [&](const char* name, double per_thread) {
    const Function function = module->function(name, 0);
    return peak_per_s(compute, per_thread * static_cast<double>(threads), [&](Stream& stream) {
      launch(stream, function, cover(threads, kCeilingThreads, kCeilingThreads),
             CeilingArguments{in.data(), out.data(), cached});
    });
  };
  const double fp32 = kernel("fma_fp32", 2.0 * kFmasPerThread);
  const double fp64 = kernel("fma_fp64", 2.0 * kFmasPerThread);
  const double l2 = kernel("read_cached", 16.0 * kReadsPerThread);
  const double dram =
      peak_per_s(compute, 2.0 * static_cast<double>(in.bytes()),
                 [&](Stream& stream) { stream.copy(out.data(), in.data(), in.bytes()); });
  // Zeros draw the least power, so this is the tensor cores' limit and not the power supply's.
  constexpr std::int64_t kEdge = 8192;
  compute.stream().set_bytes(in.data(), 0, in.bytes());
  const double tensor = peak_per_s(compute, 2.0 * kEdge * kEdge * kEdge, [&](Stream& stream) {
    stream.gemm({kEdge, kEdge, kEdge, in.data(), in.data() + kEdge * kEdge, nullptr, out.data()});
  });
  return {{{"FP32", "TFLOP/s", fp32},
           {"FP64", "TFLOP/s", fp64},
           {"tensor", "TFLOP/s", tensor},
           {"DRAM copy", "TB/s", dram},
           {"L2", "TB/s", l2}}};
}

void report(Rig& rig) {
  const auto ceilings = measure_ceilings(*rig.gpu().compute(), rig.info());
  for (const Ceiling& ceiling : ceilings) {
    fmt::print("{:10} {:7.2f} {}\n", ceiling.name, ceiling.per_s / 1e12, ceiling.unit);
  }
  fmt::print("\n{:14} {:>9} {:10} {:>16} {:>8} {:>6} {:>5} {:>6}\n", "workload", "us", "bound by",
             "achieved", "roofline", "W", "MHz", "DRAM %");
  for (const std::string& name : rig.names()) {
    const Trial trial = solo_trial(rig, name, {});
    const double rate = trial.results.front().rate_per_s;
    const Demand& demand = rig.workload(name).demand;
    const std::array<std::pair<double, const Ceiling*>, 3> needs{
        {{demand.flops, &ceilings.at(static_cast<std::size_t>(demand.pipe))},
         {demand.dram_bytes, &ceilings[3]},
         {demand.l2_bytes, &ceilings[4]}}};
    const auto [amount, ceiling] = std::ranges::max(
        needs, {}, [](const auto& need) { return need.first / need.second->per_s; });
    fmt::print("{:14} {:9.1f} {:10} {:8.2f} {:7} {:7.1f}% {:6.0f} {:5.0f} {:>6}\n", name,
               1e6 / rate, ceiling->name, amount * rate / 1e12, ceiling->unit,
               100 * amount * rate / ceiling->per_s, trial.power_w,
               trial.observations.core_mhz.value_or(NAN),
               fmt::format("{:.0f}", trial.counters.dram_pct.value_or(NAN)));
  }
}

}  // namespace

int main(int argc, char** argv) { return run(argc, argv, report); }
