#pragma once

#include <cstdint>

#include "workloads/element.hpp"

namespace cowatt {

struct FillArguments {
  ArrayView array;
  double low;
  double high;
  std::uint64_t seed;
};

struct CompareArguments {
  ArrayView actual;
  const void* expected;
  double tolerance;
  /// The count of mismatches, and the complement of the first one's index. Both start at 0.
  unsigned long long* verdict;
};

}  // namespace cowatt
