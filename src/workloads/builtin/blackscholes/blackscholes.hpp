#pragma once

namespace cowatt::blackscholes {

inline constexpr unsigned kThreads = 128;
inline constexpr unsigned kVectorsPerThread = 2;
inline constexpr unsigned kPerBlock = kThreads * kVectorsPerThread * 4;

struct Arguments {
  const float* spot;
  const float* strike;
  const float* years;
  float* call;
  float* put;
  float interest;
  float volatility;
};

}  // namespace cowatt::blackscholes
