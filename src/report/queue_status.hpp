#pragma once

#include <iosfwd>
#include <optional>
#include <string>

#include "queue/listener.hpp"
#include "report/terminal_size.hpp"

namespace cowatt {

/// Shows a running queue: on a terminal as a block that is redrawn, and in a log as a line now and
/// then.
class QueueStatus {
 public:
  /// `terminal` gives its present size, or nothing if `out` is none.
  QueueStatus(std::ostream& out, std::function<std::optional<TerminalSize>()> terminal)
      : out_(out), terminal_(std::move(terminal)) {}
  QueueStatus(const QueueStatus&) = delete;
  QueueStatus& operator=(const QueueStatus&) = delete;
  ~QueueStatus() { erase(); }

  void show(const queue::View& view);
  /// Tells of an attempt that did not succeed.
  void ended(const queue::Entry& entry, bool again);
  /// Prints a line above the block.
  void say(const std::string& line);

 private:
  void erase();

  std::ostream& out_;
  std::function<std::optional<TerminalSize>()> terminal_;
  std::size_t drawn_lines_ = 0;
  double shown_s_ = -1;
  std::string logged_;
};

}  // namespace cowatt
