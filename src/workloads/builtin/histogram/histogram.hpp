#pragma once

#include <cstdint>

namespace cowatt::histogram {

inline constexpr unsigned kBins = 256;
inline constexpr unsigned kThreads = 512;
inline constexpr unsigned kBytesPerBlock = 512 << 10;

struct Arguments {
  const std::uint8_t* bytes;
  /// Zeroed before the launch.
  unsigned* counts;
};

}  // namespace cowatt::histogram
