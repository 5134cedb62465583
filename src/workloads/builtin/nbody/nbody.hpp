#pragma once

namespace cowatt::nbody {

inline constexpr unsigned kThreads = 64;
inline constexpr unsigned kBodiesPerThread = 4;
inline constexpr unsigned kTile = kThreads * kBodiesPerThread;
/// The attracting bodies are dealt to this many blocks, so that any SM count is filled evenly.
inline constexpr unsigned kMostSlices = 32;
inline constexpr float kSofteningSquared = 1e-3F;

struct Arguments {
  /// x, y, z and mass.
  const float* bodies;
  /// One set of accelerations for each slice.
  float* partial;
  /// x, y, z and 0.
  float* acceleration;
  unsigned count;
  unsigned slices;
};

}  // namespace cowatt::nbody
