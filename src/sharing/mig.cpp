#include "sharing/mig.hpp"

#include <algorithm>
#include <set>

#include "sharing/mechanism.hpp"

namespace cowatt {

std::vector<Configuration> on_instances(const GpuInfo& gpu, std::span<const std::string> workloads,
                                        std::span<const Device> instances) {
  if (workloads.size() > instances.size()) {
    return {};
  }
  std::vector<int> sizes(instances.size());
  std::ranges::transform(instances, sizes.begin(), &Device::sms);
  std::ranges::sort(sizes);
  std::set<Configuration> all;
  do {
    std::vector<Member> members(workloads.size());
    for (std::size_t i = 0; i < members.size(); ++i) {
      members[i] = {.workload = workloads[i], .sms = sizes[i]};
    }
    all.insert(configure(gpu, Mechanism::mig, std::move(members)));
  } while (std::ranges::next_permutation(sizes).found);
  return {all.begin(), all.end()};
}

std::optional<std::vector<std::string>> place_mig(std::span<const Member> members,
                                                  std::vector<Device> instances) {
  std::vector<std::string> uuids;
  for (const Member& member : members) {
    const auto best = std::ranges::max_element(instances, {}, [&](const Device& instance) {
      return std::pair(instance.sms == member.sms, instance.memory_bytes);
    });
    if (best == instances.end() || best->sms != member.sms) {
      return std::nullopt;
    }
    uuids.push_back(best->uuid);
    instances.erase(best);
  }
  return uuids;
}

}  // namespace cowatt
