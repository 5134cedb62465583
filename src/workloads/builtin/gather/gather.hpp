#pragma once

namespace cowatt::gather {

inline constexpr unsigned kThreads = 256;
inline constexpr unsigned kPerBlock = kThreads * 4;

struct Arguments {
  const float* table;
  const unsigned* indices;
  float* out;
};

}  // namespace cowatt::gather
