#pragma once

#include <memory>
#include <string>

#include "device/cuda/cuda_stream.hpp"

namespace cowatt::cuda {

/// Matrix products through cuBLASLt, which is loaded on first use.
///
/// cuBLAS's first choice of algorithm can be far from its best, on a partition and on the whole
/// GPU alike. So the first product of each shape on each size of partition times the leading
/// candidates there. That first call waits for the GPU, and must not be under graph capture.
class Blas {
 public:
  explicit Blas(Context& context);
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas();

  void run(const Gemm& product, CudaStream& stream);
  [[nodiscard]] std::string version();

 private:
  class Loaded;
  Loaded& loaded();

  Context& context_;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace cowatt::cuda
