#pragma once

namespace cowatt::stencil {

inline constexpr unsigned kThreadsAcross = 64;
inline constexpr unsigned kThreadsDown = 4;
inline constexpr unsigned kRowsPerThread = 8;
inline constexpr unsigned kTileWidth = kThreadsAcross * 4;
inline constexpr unsigned kTileHeight = kThreadsDown * kRowsPerThread;
inline constexpr float kCentreWeight = 0.6F;
inline constexpr float kNeighbourWeight = 0.1F;

/// A cell on the border takes itself for its missing neighbour.
struct Arguments {
  const float* in;
  float* out;
  unsigned width;
  unsigned height;
};

}  // namespace cowatt::stencil
