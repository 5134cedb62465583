#include "sharing/streams.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "sharing/mechanism.hpp"

namespace cowatt {

Configuration on_streams(const GpuInfo& gpu, std::span<const std::string> workloads,
                         const std::string& favoured) {
  std::vector<Member> members;
  for (const std::string& workload : workloads) {
    members.push_back(
        {.workload = workload, .sms = gpu.sms.total, .priority = workload == favoured ? 1 : 0});
  }
  return configure(gpu, Mechanism::streams, std::move(members));
}

std::vector<Placement> place_streams(std::span<const Member> members, const GpuInfo& gpu) {
  std::vector<Placement> placements;
  for (const Member& member : members) {
    if (member.priority < 0 || member.priority > gpu.top_priority) {
      throw Error(Fault::machine,
                  fmt::format("{} has no stream priority {}", gpu.name, member.priority),
                  fmt::format("use 0 to {}", gpu.top_priority));
    }
    placements.push_back({.priority = member.priority});
  }
  return placements;
}

}  // namespace cowatt
