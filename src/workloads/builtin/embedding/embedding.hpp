#pragma once

namespace cowatt::embedding {

/// FP32 values in a row of the table.
inline constexpr unsigned kWidth = 256;
inline constexpr unsigned kRowsPerBag = 256;
inline constexpr unsigned kThreads = kRowsPerBag;

struct Arguments {
  const float* table;
  /// [bag][kRowsPerBag]
  const unsigned* rows;
  /// [bag][kWidth]
  float* sums;
};

}  // namespace cowatt::embedding
