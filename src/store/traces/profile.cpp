#include "store/traces/profile.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace cowatt::traces {

void LinkMeter::add(Route route, bool pageable, std::int64_t bytes, double time_s) {
  constexpr std::int64_t kLargeBytes = 1 << 20;
  if (bytes <= 0 || !(time_s > 0)) {
    return;
  }
  Sums& sums = sums_.at(static_cast<std::size_t>(route)).at(pageable ? 1 : 0);
  if (bytes >= kLargeBytes) {
    sums.bytes += static_cast<double>(bytes);
    sums.time_s += time_s;
    ++sums.copies;
  }
  if (!sums.quickest_s || time_s < *sums.quickest_s) {
    sums.quickest_s = time_s;
    sums.quickest_bytes = static_cast<double>(bytes);
  }
}

std::optional<LinkSpeed> LinkMeter::speed(Route route) const {
  const auto& [pinned, pageable] = sums_.at(static_cast<std::size_t>(route));
  const Sums& sums = pinned.copies > 0 ? pinned : pageable;
  if (sums.copies == 0) {
    return std::nullopt;
  }
  const double bytes_per_s = sums.bytes / sums.time_s;
  return LinkSpeed{bytes_per_s, std::max(*sums.quickest_s - sums.quickest_bytes / bytes_per_s, 0.0),
                   sums.copies, pinned.copies == 0};
}

std::vector<KernelTotal> kernel_totals(const Profile& profile) {
  std::vector<KernelTotal> totals(profile.names.size());
  for (const Profile::Launch& launch : profile.launches) {
    KernelTotal& total = totals[launch.short_name];
    if (total.launches++ == 0) {
      total.name = profile.names[launch.short_name];
    }
    total.time_s += launch.time_s;
  }
  std::erase_if(totals, [](const KernelTotal& total) { return total.launches == 0; });
  std::sort(totals.begin(), totals.end(), [](const KernelTotal& one, const KernelTotal& other) {
    return one.time_s != other.time_s ? one.time_s > other.time_s : one.name < other.name;
  });
  return totals;
}

std::size_t apply_kernel_times(const Profile& profile, Trace& trace) {
  struct Namesakes {
    std::vector<Trace::Kernel*> kernels;
    std::vector<double> times_s;
  };
  std::map<std::string_view, Namesakes> by_name;
  for (Trace::Kernel& kernel : trace.kernels) {
    by_name[kernel.name].kernels.push_back(&kernel);
  }
  for (const Profile::Launch& launch : profile.launches) {
    auto found = by_name.find(profile.names[launch.name]);
    found = found == by_name.end() ? by_name.find(profile.names[launch.short_name]) : found;
    if (found != by_name.end()) {
      found->second.times_s.push_back(launch.time_s);
    }
  }
  std::size_t matched = 0;
  for (const auto& [name, group] : by_name) {
    const auto& [kernels, times_s] = group;
    if (times_s.empty()) {
      continue;
    }
    const std::size_t period = times_s.size() % kernels.size() == 0 ? kernels.size() : 1;
    const std::size_t repeats = times_s.size() / period;
    std::vector<double> sums_s(period);
    for (std::size_t i = 0; i < times_s.size(); ++i) {
      sums_s[i % period] += times_s[i];
    }
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      kernels[i]->time_s = sums_s[i % period] / static_cast<double>(repeats);
    }
    matched += kernels.size();
  }
  return matched;
}

}  // namespace cowatt::traces
