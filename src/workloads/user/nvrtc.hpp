#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cowatt {

/// A .cu file and how to compile it.
struct Compilation {
  std::filesystem::path source;
  std::vector<std::filesystem::path> include_folders;
  std::vector<std::string> options;
  /// As C++ spells them: "saxpy", "blas::axpy<float, 4>".
  std::vector<std::string> kernels;
};

struct Cubin {
  std::string image;
  /// The symbol of each of the compilation's kernels.
  std::vector<std::string> symbols;
};

/// Compiles with NVRTC, which needs no GPU, for `architecture` (90 for Hopper) unless an option
/// names another. Throws an input error with the compiler's log, or a machine error without NVRTC.
[[nodiscard]] Cubin compile_cubin(const Compilation& compilation, int architecture);

/// Throws a machine error that says why, if NVRTC cannot be loaded.
void require_nvrtc();

}  // namespace cowatt
