#pragma once

#include <exception>
#include <iostream>

#include "core/error.hpp"

namespace cowatt::bench {

/// Calls `action`, prints what it throws, and returns the exit status.
template <typename Action>
int guarded(Action action) noexcept {
  try {
    action();
    return 0;
  } catch (const Error& error) {
    std::cerr << error.what() << "\n  -> " << error.remedy() << '\n';
    return static_cast<int>(error.fault());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace cowatt::bench
