#pragma once

#include <cublasLt.h>

namespace cowatt::cuda {

#define COWATT_BLAS_FUNCTIONS(X)          \
  X(cublasLtCreate)                       \
  X(cublasLtDestroy)                      \
  X(cublasLtGetVersion)                   \
  X(cublasLtGetStatusName)                \
  X(cublasLtMatmul)                       \
  X(cublasLtMatmulDescCreate)             \
  X(cublasLtMatmulDescDestroy)            \
  X(cublasLtMatmulDescSetAttribute)       \
  X(cublasLtMatrixLayoutCreate)           \
  X(cublasLtMatrixLayoutDestroy)          \
  X(cublasLtMatmulPreferenceCreate)       \
  X(cublasLtMatmulPreferenceDestroy)      \
  X(cublasLtMatmulPreferenceSetAttribute) \
  X(cublasLtMatmulAlgoGetHeuristic)

/// cuBLASLt's functions, loaded at run time.
struct BlasLibrary {
  /// Throws a machine error if the library is absent.
  BlasLibrary();

  // NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a declarator.
#define COWATT_DECLARE(name) decltype(&::name) name = nullptr;
  COWATT_BLAS_FUNCTIONS(COWATT_DECLARE)
#undef COWATT_DECLARE

  void check(cublasStatus_t status, const char* call) const;
};

}  // namespace cowatt::cuda

#define COWATT_LT(library, call, ...) (library).check((library).call(__VA_ARGS__), #call)
