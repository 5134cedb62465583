#pragma once

namespace cowatt::spmv {

inline constexpr unsigned kThreads = 128;
inline constexpr unsigned kEntriesPerRow = 27;
/// Rows are stored in slices of this many, entry by entry, so that a warp reads adjacent values.
inline constexpr unsigned kSlice = 32;

struct Arguments {
  /// Both [slice][entry][row in the slice].
  unsigned* columns;
  const double* values;
  const double* x;
  double* y;
  /// Cells along an edge of the cube.
  unsigned edge;
};

}  // namespace cowatt::spmv
