#pragma once

#include "core/configuration.hpp"

namespace cowatt {

/// Whether each member is a process of its own.
[[nodiscard]] constexpr bool needs_processes(Mechanism mechanism) {
  return mechanism == Mechanism::timeslice || mechanism == Mechanism::mps ||
         mechanism == Mechanism::mig;
}

}  // namespace cowatt
