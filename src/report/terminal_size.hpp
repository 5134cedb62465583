#pragma once

#include <cstddef>

namespace cowatt {

struct TerminalSize {
  std::size_t columns = 80;
  std::size_t rows = 24;
};

}  // namespace cowatt
