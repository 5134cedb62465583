#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

namespace cowatt {

struct HostUse {
  /// Ended processes count once their parent has waited for them.
  double cpu_s = 0;
  double resident_bytes = 0;
};

/// The host's living processes at one moment, from /proc.
class Census {
 public:
  Census();

  /// `root`, the members of the session that it leads, and all their descendants.
  [[nodiscard]] std::set<int> family(int root) const;
  [[nodiscard]] HostUse use(const std::set<int>& pids) const;
  [[nodiscard]] bool has(int pid) const { return entries_.contains(pid); }
  /// The first 15 letters of its program's name, or "" if it is not there.
  [[nodiscard]] std::string name(int pid) const;

 private:
  struct Entry {
    std::string name;
    HostUse use;
  };

  std::map<int, Entry> entries_;
  /// From a process to its children and to the members of its session.
  std::multimap<int, int> dependants_;
};

/// The cores that this process may use, by its affinity and its control group.
[[nodiscard]] double host_cores();
/// The memory that can still be had without swapping, by the host and the control group.
[[nodiscard]] std::optional<double> free_host_bytes();
/// Whether this process has the host's process numbers, which are those that the driver reports.
/// In a container it may not.
[[nodiscard]] bool sees_host_pids();

}  // namespace cowatt
