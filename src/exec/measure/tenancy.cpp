#include "exec/measure/tenancy.hpp"

#include <algorithm>

namespace cowatt {
namespace {

/// Less than any CUDA context takes, and more than the driver's own use wavers.
constexpr double kLeastContextBytes = 64 * 0x1p20;

}  // namespace

Tenancy::Tenancy(const Occupants& before, const KinOf& kin_of) : earlier_bytes_(before.used_bytes) {
  presence_.listed = before.processes.has_value();
  for (const GpuProcess& process : before.processes.value_or(std::vector<GpuProcess>{})) {
    earlier_.insert(process.pid);
    presence_.shared |= kin_of(process.pid) != Kin::mps_server;
  }
}

std::vector<GpuProcess> Tenancy::newcomers(const Occupants& now) const {
  std::multiset<int> earlier = earlier_;
  std::vector<GpuProcess> come;
  for (const GpuProcess& process : now.processes.value_or(std::vector<GpuProcess>{})) {
    if (earlier.extract(process.pid).empty()) {
      come.push_back(process);
    }
  }
  return come;
}

double Tenancy::rise_bytes(const Occupants& now) const {
  const double bytes = now.used_bytes && earlier_bytes_ ? *now.used_bytes - *earlier_bytes_ : 0;
  return bytes >= kLeastContextBytes ? bytes : 0;
}

bool Tenancy::see(double elapsed_s, const Occupants& now, const KinOf& kin_of) {
  bool holds = false;
  double bytes = 0;
  std::size_t unknown = 0;
  for (const GpuProcess& process : newcomers(now)) {
    if (!kin_.contains(process.pid)) {
      kin_[process.pid] = kin_of(process.pid);
    }
    const Kin kin = kin_[process.pid];
    if (kin == Kin::own || kin == Kin::unknown) {
      holds = true;
      bytes += process.memory_bytes.value_or(0);
    }
    unknown += kin == Kin::unknown ? 1 : 0;
    presence_.used |= kin == Kin::own;
    presence_.joined |= kin == Kin::foreign;
  }
  presence_.shared |= presence_.joined;
  most_unknown_ = std::max(most_unknown_, unknown);
  peak_listed_bytes_ = std::max(peak_listed_bytes_, bytes);
  if (!presence_.shared) {
    peak_rise_bytes_ = std::max(peak_rise_bytes_, rise_bytes(now));
    holds |= rise_bytes(now) > 0;
  }
  if (holds && !presence_.startup_s) {
    presence_.startup_s = elapsed_s;
  }
  return holds;
}

Presence Tenancy::finish(const Occupants& after) const {
  Presence presence = presence_;
  std::size_t stayed = 0;
  double stayed_bytes = 0;
  const std::vector<GpuProcess> remaining = newcomers(after);
  for (const GpuProcess& process : remaining) {
    if (const auto found = kin_.find(process.pid); found != kin_.end()) {
      presence.left_behind |= found->second == Kin::own;
      if (found->second == Kin::unknown) {
        ++stayed;
        stayed_bytes += process.memory_bytes.value_or(0);
      }
    }
  }
  const bool unlisted_stayed = remaining.empty() && peak_rise_bytes_ > 0 && rise_bytes(after) > 0;
  presence.joined |= stayed > 0 || unlisted_stayed;
  presence.shared |= presence.joined;

  const bool rose = !presence.shared && peak_rise_bytes_ > 0;
  presence.presumed = !presence.used && (most_unknown_ > stayed || rose);
  presence.used |= presence.presumed;
  if (!presence.used) {
    presence.startup_s.reset();
    if (presence.listed || (earlier_bytes_ && !presence.shared)) {
      presence.peak_memory_bytes = 0;
    }
  } else if (peak_listed_bytes_ > stayed_bytes) {
    presence.peak_memory_bytes = peak_listed_bytes_ - stayed_bytes;
  } else if (rose) {
    presence.peak_memory_bytes = peak_rise_bytes_;
  }
  return presence;
}

}  // namespace cowatt
