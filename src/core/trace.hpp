#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace cowatt {

/// One step of a program: kernels that run in order, and the tensors that they touch. The step
/// repeats.
struct Trace {
  /// Sums of sizes and of times stay far from overflow below these.
  static constexpr std::int64_t kMostBytes = std::int64_t{1} << 60;
  static constexpr double kLongestKernelS = 1e9;

  struct Tensor {
    std::string id;
    std::int64_t bytes = 0;
    /// Lives always. Any other tensor lives from its first use to its last.
    bool persistent = false;
  };

  struct Kernel {
    std::string name;
    double time_s = 0;
    /// Indices of tensors. One that is updated in place is in both lists.
    std::vector<std::size_t> reads;
    std::vector<std::size_t> writes;
    /// Running it again on the same reads gives the same writes.
    bool recomputable = false;
  };

  std::vector<Tensor> tensors;
  std::vector<Kernel> kernels;
};

/// Throws an input error for a trace with no kernel, or with an impossible size, time or index.
void validate(const Trace& trace);

/// The tensors that `kernel` reads or writes, ascending, each once.
[[nodiscard]] std::vector<std::size_t> tensors_of(const Trace::Kernel& kernel);

/// The bytes alive during each kernel.
[[nodiscard]] std::vector<std::int64_t> live_bytes(const Trace& trace);

/// The memory that the step needs if nothing is moved.
[[nodiscard]] std::int64_t peak_bytes(const Trace& trace);

/// The sum of the kernels' times.
[[nodiscard]] double compute_s(const Trace& trace);

}  // namespace cowatt
