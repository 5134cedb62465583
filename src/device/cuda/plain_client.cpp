#include "device/cuda/plain_client.hpp"

#include "device/cuda/cuda_stream.hpp"

namespace cowatt::cuda {
namespace {

/// What cuBLAS and PyTorch take on Hopper.
constexpr std::uint64_t kWorkspaceBytes = std::uint64_t{32} << 20;

CUdevice device_at(const Driver& driver, int index) {
  CUdevice device = 0;
  COWATT_CU(driver, cuDeviceGet, &device, index);
  return device;
}

}  // namespace

PlainClient::PlainClient(double timeout_s)
    : context_(driver_, device_at(driver_, 0), timeout_s),
      workspace_(cuda::allocate(context_, kWorkspaceBytes)) {
  CUstream stream = nullptr;
  COWATT_CU(driver_, cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, 0);
  stream_ = context_.own(stream, driver_.cuStreamDestroy);
  cublasLtHandle_t handle = nullptr;
  COWATT_LT(library_, cublasLtCreate, &handle);
  handle_ = context_.own(handle, library_.cublasLtDestroy);
}

int PlainClient::sms() const {
  return context_.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

bool PlainClient::under_mps() const {
  int enabled = 0;
  return driver_.cuDeviceGetAttribute(&enabled, CU_DEVICE_ATTRIBUTE_MPS_ENABLED,
                                      context_.device()) == CUDA_SUCCESS &&
         enabled != 0;
}

Owned<void*> PlainClient::allocate(std::size_t elements) const {
  return cuda::allocate(context_, elements * sizeof(std::uint16_t));
}

void PlainClient::upload(void* to, std::span<const std::uint16_t> from) {
  COWATT_CU(driver_, cuMemcpyHtoDAsync, address_of(to), from.data(), from.size_bytes(),
            stream_.get());
  context_.wait(stream_.get());
}

void PlainClient::download(std::span<std::uint16_t> to, const void* from) {
  COWATT_CU(driver_, cuMemcpyDtoHAsync, to.data(), address_of(from), to.size_bytes(),
            stream_.get());
  context_.wait(stream_.get());
}

void PlainClient::set_bytes(void* to, std::uint8_t value, std::size_t bytes) {
  COWATT_CU(driver_, cuMemsetD8Async, address_of(to), value, bytes, stream_.get());
  context_.wait(stream_.get());
}

Owned<cublasLtMatrixLayout_t> PlainClient::layout(std::int64_t rows, std::int64_t columns) const {
  cublasLtMatrixLayout_t made = nullptr;
  COWATT_LT(library_, cublasLtMatrixLayoutCreate, &made, CUDA_R_16BF, rows, columns, rows);
  return context_.own(made, library_.cublasLtMatrixLayoutDestroy);
}

void PlainClient::multiply(const Factor& a, const Factor& b, std::int64_t k, void* out) {
  // cuBLAS is column-major: it sees [rows][k] as k by rows, and wants a.rows by k times k by
  // b.rows.
  const auto layout_of = [&](const Factor& factor) {
    return factor.transposed ? layout(factor.rows, k) : layout(k, factor.rows);
  };
  const auto a_layout = layout_of(a);
  const auto b_layout = layout_of(b);
  const auto out_layout = layout(a.rows, b.rows);
  const std::int32_t on_a = a.transposed ? CUBLAS_OP_N : CUBLAS_OP_T;
  const std::int32_t on_b = b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;

  cublasLtMatmulDesc_t operation = nullptr;
  COWATT_LT(library_, cublasLtMatmulDescCreate, &operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto owned_operation = context_.own(operation, library_.cublasLtMatmulDescDestroy);
  COWATT_LT(library_, cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSA, &on_a,
            sizeof on_a);
  COWATT_LT(library_, cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSB, &on_b,
            sizeof on_b);

  cublasLtMatmulPreference_t preference = nullptr;
  COWATT_LT(library_, cublasLtMatmulPreferenceCreate, &preference);
  const auto owned_preference = context_.own(preference, library_.cublasLtMatmulPreferenceDestroy);
  COWATT_LT(library_, cublasLtMatmulPreferenceSetAttribute, preference,
            CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &kWorkspaceBytes, sizeof kWorkspaceBytes);
  cublasLtMatmulHeuristicResult_t first{};
  int count = 0;
  COWATT_LT(library_, cublasLtMatmulAlgoGetHeuristic, handle_.get(), operation, a_layout.get(),
            b_layout.get(), out_layout.get(), out_layout.get(), preference, 1, &first, &count);
  if (count == 0) {
    library_.check(CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmulAlgoGetHeuristic");
  }

  // An earlier product's partial sums must not stand in for ones that this one fails to write.
  set_bytes(workspace_.get(), 0, kWorkspaceBytes);
  const float one = 1;
  const float zero = 0;
  COWATT_LT(library_, cublasLtMatmul, handle_.get(), operation, &one, a.data, a_layout.get(),
            b.data, b_layout.get(), &zero, out, out_layout.get(), out, out_layout.get(),
            &first.algo, workspace_.get(), kWorkspaceBytes, stream_.get());
  context_.wait(stream_.get());
}

bool admits_several_processes(int index) {
  const Driver driver;
  int mode = 0;
  COWATT_CU(driver, cuDeviceGetAttribute, &mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE,
            device_at(driver, index));
  return mode == CU_COMPUTEMODE_DEFAULT;
}

}  // namespace cowatt::cuda
