#pragma once

#include <cstddef>

namespace cowatt::kmeans {

inline constexpr unsigned kDimensions = 16;
inline constexpr unsigned kThreads = 128;
inline constexpr unsigned kPointsPerThread = 4;
inline constexpr unsigned kPerBlock = kThreads * kPointsPerThread;

struct Arguments {
  /// [dimension][point]
  const double* points;
  /// [dimension][centre]; their count is a multiple of `kThreads`.
  const double* centres;
  unsigned* nearest;
  double* squared_distance;
  std::size_t point_count;
  unsigned centre_count;
};

}  // namespace cowatt::kmeans
