#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "workloads/toolbox_kernels.hpp"

using namespace cowatt;

namespace {

/// Calls `action` with a null pointer to the type that `element` names.
template <typename Action>
__device__ void with_type(Element element, Action action) {
  switch (element) {
    case Element::f32:
      return action(static_cast<float*>(nullptr));
    case Element::f64:
      return action(static_cast<double*>(nullptr));
    case Element::bf16:
      return action(static_cast<__nv_bfloat16*>(nullptr));
    case Element::f16:
      return action(static_cast<__half*>(nullptr));
    case Element::i32:
      return action(static_cast<std::int32_t*>(nullptr));
    case Element::u32:
      return action(static_cast<std::uint32_t*>(nullptr));
    case Element::i64:
      return action(static_cast<std::int64_t*>(nullptr));
    case Element::u8:
      return action(static_cast<std::uint8_t*>(nullptr));
  }
}

template <typename Action>
__device__ void for_each_index(std::size_t count, Action action) {
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    action(i);
  }
}

/// SplitMix64's output function.
__device__ std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

template <typename T>
__device__ double widen(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else {
    return static_cast<float>(value);
  }
}

template <typename T>
__device__ bool agree(T actual, T expected, double tolerance) {
  if constexpr (std::is_integral_v<T>) {
    if (tolerance == 0) {
      return actual == expected;
    }
  }
  const double a = widen(actual);
  const double e = widen(expected);
  return a == e || (isfinite(e) && fabs(a - e) <= tolerance * (1 + fabs(e)));
}

}  // namespace

extern "C" __global__ void fill_random(FillArguments args) {
  const std::uint64_t origin = scramble(args.seed + 1);
  with_type(args.array.element, [&]<typename T>(T*) {
    for_each_index(args.array.count, [&](std::size_t i) {
      const double unit =
          static_cast<double>(scramble(origin + i * 0x9e3779b97f4a7c15) >> 16) * 0x1p-48;
      const double offset = unit * (args.high - args.low);
      if constexpr (std::is_integral_v<T>) {
        static_cast<T*>(args.array.data)[i] = static_cast<T>(floor(args.low) + floor(offset));
      } else {
        static_cast<T*>(args.array.data)[i] = static_cast<T>(args.low + offset);
      }
    });
  });
}

extern "C" __global__ void compare(CompareArguments args) {
  unsigned long long wrong = 0;
  unsigned long long first = ~0ULL;
  with_type(args.actual.element, [&]<typename T>(T*) {
    for_each_index(args.actual.count, [&](std::size_t i) {
      if (!agree(static_cast<const T*>(args.actual.data)[i],
                 static_cast<const T*>(args.expected)[i], args.tolerance)) {
        first = wrong++ == 0 ? i : first;
      }
    });
  });
  if (wrong > 0) {
    atomicAdd(&args.verdict[0], wrong);
    atomicMax(&args.verdict[1], ~first);
  }
}
