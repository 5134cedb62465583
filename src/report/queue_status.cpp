#include "report/queue_status.hpp"

#include <fmt/core.h>

#include <ostream>
#include <utility>

#include "core/text_file.hpp"
#include "core/units.hpp"
#include "report/queue_report.hpp"
#include "report/table.hpp"

namespace cowatt {
namespace {

constexpr double kRedrawS = 0.25;
constexpr double kLogS = 10;

std::string headline(const queue::View& view) {
  return fmt::format("{} done, {}{} running, {} waiting{}", view.done,
                     view.not_done > 0 ? fmt::format("{} not done, ", view.not_done) : "",
                     view.running, view.waiting,
                     view.obstacle.empty() ? "" : " for " + view.obstacle);
}

std::vector<std::string> block(const queue::View& view, std::size_t most_lines) {
  std::vector<std::string> lines{duration_text(view.time_s) + ": " + headline(view)};
  const std::size_t each = (most_lines - 1) / std::max<std::size_t>(view.devices.size(), 1);
  for (const queue::DeviceView& device : view.devices) {
    lines.push_back(fmt::format("{}: {:.0f}% load, {}{} of {}{}", device.label, 100 * device.load,
                                device.power_w ? fmt::format("{:.0f} W, ", *device.power_w) : "",
                                size_text(device.used_bytes), size_text(device.total_bytes),
                                device.note.empty() ? "" : "; waits for " + device.note));
    for (std::size_t i = 0; i < device.jobs.size() && i + 1 < each; ++i) {
      const queue::JobView& job = device.jobs[i];
      lines.push_back(i + 2 == each && device.jobs.size() > i + 1
                          ? fmt::format("  and {} more", device.jobs.size() - i)
                          : fmt::format("{:6} {:>11} {:>9}  {}", job.entry->number,
                                        duration_text(job.time_s),
                                        job.memory_bytes > 0 ? size_text(job.memory_bytes) : "",
                                        job.entry->job.label()));
    }
  }
  lines.resize(std::min(lines.size(), most_lines));
  return lines;
}

/// A line that wrapped could not be erased.
std::string cut(std::string line, std::size_t columns) {
  while (!line.empty() && (display_width(line) >= columns || !is_utf8(line))) {
    line.pop_back();
  }
  return line;
}

}  // namespace

void QueueStatus::erase() {
  if (drawn_lines_ > 0) {
    out_ << fmt::format("\r\x1b[{}A\x1b[J", std::exchange(drawn_lines_, 0)) << std::flush;
  }
}

void QueueStatus::show(const queue::View& view) {
  const std::optional<TerminalSize> size = terminal_();
  if (shown_s_ >= 0 && view.time_s < shown_s_ + (size ? kRedrawS : kLogS)) {
    return;
  }
  if (size) {
    shown_s_ = view.time_s;
    const std::vector<std::string> lines = block(view, std::max<std::size_t>(size->rows, 4) - 2);
    std::string text;
    for (const std::string& line : lines) {
      text += cut(line, size->columns) + '\n';
    }
    erase();
    out_ << text << std::flush;
    drawn_lines_ = lines.size();
  } else if (std::string line = headline(view); line != logged_) {
    shown_s_ = view.time_s;
    say(duration_text(view.time_s) + ": " + line);
    logged_ = std::move(line);
  }
}

void QueueStatus::ended(const queue::Entry& entry, bool again) {
  if (entry.result.state != queue::State::done) {
    say(fmt::format("Job {} ({}): {}. {}See {}", entry.number, entry.job.label(),
                    result_text(entry.result), again ? "It will run again. " : "",
                    display_name(entry.result.log)));
  }
}

void QueueStatus::say(const std::string& line) {
  erase();
  out_ << line + '\n' << std::flush;
}

}  // namespace cowatt
