#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <optional>

#include "report/terminal_size.hpp"

namespace cowatt::cli {

/// Of standard error; empty if that is no terminal.
[[nodiscard]] inline std::optional<TerminalSize> terminal_size() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) {
    return std::nullopt;
  }
  return size.ws_col > 0 ? TerminalSize{size.ws_col, size.ws_row} : TerminalSize{};
}

}  // namespace cowatt::cli
