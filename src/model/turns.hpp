#pragma once

#include <span>

#include "model/contention.hpp"

namespace cowatt {

/// A workload that may use the whole GPU.
struct Taker {
  const Profile* profile = nullptr;
  Traits traits;
};

/// The steady state of members that are not confined. A kernel that fills the GPU leaves no room
/// beside it, so they take turns: a kernel each if `overlapping`, as under streams and MPS, which
/// favours long kernels, or else equal slices of time.
[[nodiscard]] Balance take_turns(std::span<const Taker> takers, bool overlapping, const Card& card,
                                 const Constants& constants);

}  // namespace cowatt
