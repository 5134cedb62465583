#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "device/compute.hpp"
#include "workloads/device_array.hpp"
#include "workloads/element.hpp"

namespace cowatt {

/// Kernels that every workload needs, run on the `Compute`'s own stream.
class Toolbox {
 public:
  explicit Toolbox(Compute& compute);

  /// Uniform in [low, high), rounded down for integer elements; `low == high` gives a constant.
  /// The same seed gives the same values.
  void fill_random(const ArrayView& array, double low, double high, std::uint64_t seed);

  /// Sets every byte to 0xff: NaN in floating point, -1 or the maximum in integers.
  void poison(const ArrayView& array);

  /// Describes how `actual` differs from `expected`, an array of the same shape, if it does. An
  /// element passes when |actual - expected| <= tolerance * (1 + |expected|); NaN never does.
  [[nodiscard]] std::optional<std::string> compare(const ArrayView& actual, const void* expected,
                                                   double tolerance);

 private:
  Compute& compute_;
  std::unique_ptr<Module> module_;
  Function fill_;
  Function compare_;
  DeviceArray<unsigned long long> verdict_;
};

}  // namespace cowatt
