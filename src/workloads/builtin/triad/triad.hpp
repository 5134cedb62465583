#pragma once

namespace cowatt::triad {

inline constexpr unsigned kThreads = 256;
inline constexpr unsigned kVectorsPerThread = 4;
inline constexpr unsigned kPerBlock = kThreads * kVectorsPerThread * 4;

struct Arguments {
  float* a;
  const float* b;
  const float* c;
  float scale;
};

}  // namespace cowatt::triad
