#pragma once

#include <cmath>
#include <map>
#include <random>
#include <string>

#include "workloads/toolbox_kernels.hpp"
#include "workloads/user/host_compute.hpp"

namespace cowatt::test {

/// Stand-ins for the kernels behind `Toolbox`, for f32 arrays only.
inline std::map<std::string, HostKernel> host_toolbox() {
  const auto fill = [](FillArguments call) {
    std::mt19937_64 random(call.seed);
    std::uniform_real_distribution<double> values(call.low, call.high);
    for (std::size_t i = 0; i < call.array.count; ++i) {
      static_cast<float*>(call.array.data)[i] = static_cast<float>(values(random));
    }
  };
  const auto compare = [](CompareArguments call) {
    for (std::size_t i = 0; i < call.actual.count; ++i) {
      const double actual = static_cast<const float*>(call.actual.data)[i];
      const double expected = static_cast<const float*>(call.expected)[i];
      const bool agree = std::abs(actual - expected) <= call.tolerance * (1 + std::abs(expected));
      if (!agree && call.verdict[0]++ == 0) {
        call.verdict[1] = ~i;
      }
    }
  };
  return {{"fill_random", host_kernel(+fill)}, {"compare", host_kernel(+compare)}};
}

}  // namespace cowatt::test
