#include "sharing/mechanism.hpp"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "core/error.hpp"
#include "sharing/green.hpp"
#include "sharing/solo.hpp"
#include "sharing/streams.hpp"

namespace cowatt {

std::vector<Placement> place(const Configuration& configuration, const GpuInfo& gpu) {
  using Placer = std::vector<Placement> (*)(std::span<const Member>, const GpuInfo&);
  static const std::map<Mechanism, Placer> placers{{Mechanism::solo, place_solo},
                                                   {Mechanism::streams, place_streams},
                                                   {Mechanism::green, place_green}};
  const auto placer = placers.find(configuration.mechanism);
  if (placer == placers.end()) {
    throw Error(Fault::machine,
                fmt::format("kernels cannot be run under {}", to_string(configuration.mechanism)),
                "use streams or green");
  }
  return placer->second(configuration.members, gpu);
}

Configuration configure(const GpuInfo& gpu, Mechanism mechanism, std::vector<Member> members) {
  return sorted({.gpu = gpu.name,
                 .mechanism = mechanism,
                 .members = std::move(members),
                 .connections = gpu.connections});
}

}  // namespace cowatt
