#include "device/cuda/blas_library.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "device/shared_library.hpp"

namespace cowatt::cuda {

BlasLibrary::BlasLibrary() {
  const auto library =
      SharedLibrary::from_toolkit(fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR));
  // NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a member.
#define COWATT_REQUIRE(name) name = library.require<decltype(name)>(COWATT_SYMBOL_NAME(name));
  COWATT_BLAS_FUNCTIONS(COWATT_REQUIRE)
}

void BlasLibrary::check(cublasStatus_t status, const char* call) const {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Error(Fault::machine,
                fmt::format("{} failed: {} ({})", call, cublasLtGetStatusName(status),
                            static_cast<int>(status)),
                "bf16 products need compute capability 8.0 or later, and some free GPU memory");
  }
}

}  // namespace cowatt::cuda
