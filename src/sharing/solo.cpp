#include "sharing/solo.hpp"

#include "sharing/green.hpp"
#include "sharing/mechanism.hpp"

namespace cowatt {

Configuration alone(const GpuInfo& gpu, const std::string& workload) {
  return alone(gpu, Member{.workload = workload, .sms = gpu.sms.total});
}

Configuration alone(const GpuInfo& gpu, const Member& member) {
  return configure(
      gpu, Mechanism::solo,
      {{.workload = member.workload, .sms = member.sms, .remainder = member.remainder}});
}

std::vector<Placement> place_solo(std::span<const Member> members, const GpuInfo& gpu) {
  if (members.front().sms == gpu.sms.total) {
    return {Placement{}};
  }
  return place_green(members, gpu);
}

}  // namespace cowatt
