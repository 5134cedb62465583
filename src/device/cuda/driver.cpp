#include "device/cuda/driver.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <string>
#include <utility>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/shared_library.hpp"

namespace cowatt::cuda {
namespace {

std::string visibility_remedy() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible == nullptr) {
    return "check that nvidia-smi lists a GPU, or try --device sim";
  }
  return fmt::format(
      "CUDA_VISIBLE_DEVICES is '{}'; unset it or name a GPU from 'nvidia-smi -L', or try "
      "--device sim",
      printable(visible));
}

std::pair<Fault, std::string> blame(CUresult result) {
  switch (result) {
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_INVALID_DEVICE:
      return {Fault::machine, visibility_remedy()};
    case CUDA_ERROR_OUT_OF_MEMORY:
      return {Fault::machine, "choose smaller sizes or fewer workloads, or free the GPU's memory"};
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return {Fault::machine,
              "add this GPU's compute capability to COWATT_CUDA_ARCHITECTURES and build again"};
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return {Fault::machine, "another process holds the GPU exclusively; wait for it to end"};
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_ASSERT:
      return {Fault::workload, "a kernel faulted; run the command under compute-sanitizer"};
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
      return {Fault::workload, "check the kernel's grid, block and shared memory against this GPU"};
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_UNJOINED:
      return {Fault::workload, "an iteration is captured in a graph: it may only enqueue work"};
    default:
      return {Fault::machine, "check that nvidia-smi works, and see 'cowatt doctor'"};
  }
}

}  // namespace

Driver::Driver() {
  const SharedLibrary library(
      "libcuda.so.1", "this machine has no NVIDIA driver; install one, or try --device sim");
  int version = 0;
  library.require<decltype(cuDriverGetVersion)>("cuDriverGetVersion")(&version);
  if (version / 1000 < CUDA_VERSION / 1000) {
    throw Error(Fault::machine,
                fmt::format("the driver supports CUDA {}.{}, but cowatt was built with CUDA {}",
                            version / 1000, version % 1000 / 10, CUDA_VERSION / 1000),
                "update the driver, or build with a toolkit that it supports (12.5 or later)");
  }
  // NOLINTBEGIN(bugprone-macro-parentheses): `name` is a member.
#define COWATT_REQUIRE(name) name = library.require<decltype(name)>(COWATT_SYMBOL_NAME(name));
#define COWATT_FIND(name)                                        \
  name = library.find<decltype(name)>(COWATT_SYMBOL_NAME(name)); \
  has_green_contexts = has_green_contexts && name != nullptr;
  // NOLINTEND(bugprone-macro-parentheses)
  COWATT_DRIVER_REQUIRED(COWATT_REQUIRE)
  COWATT_DRIVER_GREEN(COWATT_FIND)
  COWATT_CU(*this, cuInit, 0);
}

void Driver::check(CUresult result, const char* call) const {
  if (result == CUDA_SUCCESS) {
    return;
  }
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  const auto [fault, remedy] = blame(result);
  throw Error(fault,
              fmt::format("{} failed: {} ({})", call, name != nullptr ? name : "unknown error",
                          static_cast<int>(result)),
              remedy);
}

}  // namespace cowatt::cuda
