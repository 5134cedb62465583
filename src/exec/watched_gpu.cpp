#include "exec/watched_gpu.hpp"

#include <span>
#include <stdexcept>
#include <utility>

namespace cowatt {

WatchedGpu::WatchedGpu(std::unique_ptr<Monitor> monitor, bool all_instances)
    : monitor_(std::move(monitor)) {
  const CardInfo& card = monitor_->info();
  const Device& first = card.devices.front();
  const bool one_instance = first.mig() && !all_instances;
  info_ = {.name = one_instance ? card.name + " MIG " + first.profile : card.name,
           .uuid = one_instance ? first.uuid : card.uuid,
           .driver = card.driver,
           .sms = {.why_none = "its workloads run in processes of their own"},
           .mig = one_instance,
           .origin = card.origin};
  for (const Device& device :
       std::span(card.devices).first(all_instances ? card.devices.size() : 1)) {
    info_.sms.total += device.sms;
    info_.memory_bytes += device.memory_bytes;
  }
}

std::unique_ptr<Lane> WatchedGpu::open_lane(const Placement& /*placement*/, Kernel& /*kernel*/) {
  throw std::logic_error("a watched GPU runs nothing in this process");
}

}  // namespace cowatt
