#pragma once

#include <cstddef>

namespace cowatt::bench {

inline constexpr unsigned kCeilingThreads = 256;
/// Multiply-adds by each thread of `fma_fp32` and `fma_fp64`.
inline constexpr unsigned kFmasPerThread = 1 << 14;
/// Sixteen-byte reads by each thread of `read_cached`.
inline constexpr unsigned kReadsPerThread = 64;

struct CeilingArguments {
  const void* in;
  void* out;
  /// Sixteen-byte vectors in `in`; a power of two.
  unsigned vectors;
};

}  // namespace cowatt::bench
