#pragma once

#include "device/kernel.hpp"

namespace cowatt::test {

// On the whole simulated GPU an iteration of each takes about a millisecond.

/// Scales with SMs, and touches no memory.
inline constexpr Demand kArithmetic{.flops = 50e9};
/// Fills the DRAM's bandwidth from 54 SMs on.
inline constexpr Demand kStreaming{.flops = 1e6, .dram_bytes = 4.3e9};
/// Runs into the power limit.
inline constexpr Demand kTensor{.flops = 950e9, .pipe = Pipe::tensor};

}  // namespace cowatt::test
