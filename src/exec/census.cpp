#include "exec/census.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <vector>

#include "core/text.hpp"

namespace cowatt {
namespace {

namespace fs = std::filesystem;

/// Empty if the file is unreadable, or its process ends meanwhile.
std::string content_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return std::move(text).str();
}

/// The number after the word `key`, or with no key, the first word.
std::optional<double> number_in(const fs::path& file, std::string_view key = {}) {
  std::istringstream words(content_of(file));
  std::string word;
  while (!key.empty() && words >> word && word != key) {
  }
  return words >> word ? parse_number(word) : std::nullopt;
}

/// This process's folder in the version 2 hierarchy, and those above it.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> folders{"/sys/fs/cgroup"};
  for (const std::string& line : split(content_of("/proc/self/cgroup"), '\n')) {
    if (line.starts_with("0::/")) {
      for (const fs::path& step : fs::path(line.substr(4))) {
        folders.push_back(folders.back() / step);
      }
    }
  }
  return folders;
}

}  // namespace

Census::Census() {
  static const auto tick_s = 1 / static_cast<double>(sysconf(_SC_CLK_TCK));
  static const auto page_bytes = static_cast<double>(sysconf(_SC_PAGESIZE));
  std::error_code failure;
  for (fs::directory_iterator at("/proc", failure), end; !failure && at != end;
       at.increment(failure)) {
    const auto pid = static_cast<int>(parse_integer(at->path().filename().string()).value_or(0));
    const std::string stat = pid > 0 ? content_of(at->path() / "stat") : "";
    const std::size_t opening = stat.find('(');
    const std::size_t closing = stat.rfind(") ");
    if (closing == std::string::npos) {
      continue;
    }
    // proc(5) numbers the fields from 1, and the state is the third.
    const std::vector<std::string> fields = split(stat.substr(closing + 2), ' ');
    const auto field = [&](std::size_t number) {
      return number - 3 < fields.size() ? parse_number(fields[number - 3]).value_or(0) : 0;
    };
    // A process whose first thread has ended shows as a zombie while the others run.
    if (fields.front() != "Z" || field(20) > 1) {
      entries_[pid] = {
          stat.substr(opening + 1, closing - opening - 1),
          {(field(14) + field(15) + field(16) + field(17)) * tick_s, field(24) * page_bytes}};
      dependants_.emplace(static_cast<int>(field(4)), pid);
      dependants_.emplace(static_cast<int>(field(6)), pid);
    }
  }
}

std::set<int> Census::family(int root) const {
  std::set<int> members{root};
  for (std::vector<int> open{root}; !open.empty();) {
    auto [at, end] = dependants_.equal_range(open.back());
    for (open.pop_back(); at != end; ++at) {
      if (members.insert(at->second).second) {
        open.push_back(at->second);
      }
    }
  }
  if (!has(root)) {
    members.erase(root);
  }
  return members;
}

HostUse Census::use(const std::set<int>& pids) const {
  HostUse sum;
  for (const int pid : pids) {
    if (const auto found = entries_.find(pid); found != entries_.end()) {
      sum.cpu_s += found->second.use.cpu_s;
      sum.resident_bytes += found->second.use.resident_bytes;
    }
  }
  return sum;
}

std::string Census::name(int pid) const { return has(pid) ? entries_.at(pid).name : ""; }

double host_cores() {
  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
  for (const fs::path& group : control_groups()) {
    std::istringstream limit(content_of(group / "cpu.max"));
    if (double quota = 0, period = 0; limit >> quota >> period && period > 0) {
      cores = std::min(cores, quota / period);
    }
  }
  return std::max(cores, 1.0);
}

std::optional<double> free_host_bytes() {
  const auto kib = number_in("/proc/meminfo", "MemAvailable:");
  if (!kib) {
    return std::nullopt;
  }
  double bytes = 1024 * *kib;
  for (const fs::path& group : control_groups()) {
    if (const auto limit = number_in(group / "memory.max")) {
      // Cached files are charged to the group, but give way.
      const double cached = number_in(group / "memory.stat", "inactive_file").value_or(0) +
                            number_in(group / "memory.stat", "active_file").value_or(0);
      bytes = std::min(bytes, *limit - number_in(group / "memory.current").value_or(0) + cached);
    }
  }
  return bytes;
}

bool sees_host_pids() {
  // The kernel gives its first namespace this number.
  std::error_code ignored;
  return fs::read_symlink("/proc/self/ns/pid", ignored) == "pid:[4026531836]";
}

}  // namespace cowatt
