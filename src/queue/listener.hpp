#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "queue/entry.hpp"

namespace cowatt::queue {

struct JobView {
  const Entry* entry = nullptr;
  double time_s = 0;
  double memory_bytes = 0;
};

struct DeviceView {
  std::string label;
  double load = 0;
  std::optional<double> power_w;
  double used_bytes = 0;
  double total_bytes = 0;
  /// Why it takes no job, if it does not.
  std::string note;
  std::vector<JobView> jobs;
};

struct View {
  double time_s = 0;
  std::size_t waiting = 0;
  std::size_t running = 0;
  std::size_t done = 0;
  std::size_t not_done = 0;
  /// What the next job waits for.
  std::string obstacle;
  std::vector<DeviceView> devices;
};

using Say = std::function<void(const std::string&)>;

struct Listener {
  std::function<void(const View&)> view = [](const View&) {};
  /// An attempt has ended. `again` if the job goes back into the queue.
  std::function<void(const Entry&, bool again)> ended = [](const Entry&, bool) {};
  Say note = [](const std::string&) {};
  Say warning = [](const std::string&) {};
};

}  // namespace cowatt::queue
