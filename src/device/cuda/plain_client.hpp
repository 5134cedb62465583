#pragma once

#include <cstdint>
#include <span>

#include "device/cuda/blas_library.hpp"
#include "device/cuda/context.hpp"

namespace cowatt::cuda {

/// One side of a product: `rows` vectors of bf16 in GPU memory.
struct Factor {
  const void* data = nullptr;
  std::int64_t rows = 0;
  /// Whether it is stored as [k][rows] rather than [rows][k].
  bool transposed = false;
};

/// Uses the first visible GPU as an ordinary program does: one context, one stream, and the
/// algorithm that cuBLAS's heuristic names first. Every call returns when its work is done.
class PlainClient {
 public:
  explicit PlainClient(double timeout_s);

  /// Those that this process may use.
  [[nodiscard]] int sms() const;
  /// Whether the driver says that this process is an MPS client.
  [[nodiscard]] bool under_mps() const;

  [[nodiscard]] Owned<void*> allocate(std::size_t elements) const;
  void upload(void* to, std::span<const std::uint16_t> from);
  void download(std::span<std::uint16_t> to, const void* from);
  void set_bytes(void* to, std::uint8_t value, std::size_t bytes);
  /// `out[j][i]` becomes the dot product of `a`'s row i and `b`'s row j, which have `k` elements.
  void multiply(const Factor& a, const Factor& b, std::int64_t k, void* out);

 private:
  [[nodiscard]] Owned<cublasLtMatrixLayout_t> layout(std::int64_t rows, std::int64_t columns) const;

  Driver driver_;
  Context context_;
  BlasLibrary library_;
  Owned<CUstream> stream_;
  Owned<void*> workspace_;
  Owned<cublasLtHandle_t> handle_;
};

/// Whether the compute mode of the visible GPU `index` lets several processes have a context.
[[nodiscard]] bool admits_several_processes(int index);

}  // namespace cowatt::cuda
