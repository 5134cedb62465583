// A stand-in for cuBLASLt that multiplies bf16 on the host. To be quick it takes rows that start
// alike for equal, which holds for the MPS canary's. Making a handle attaches to the fake daemon.
//
// Its settings in COWATT_FAKE each name the MPS share at which something goes wrong:
//   unwritten_at=N    the last element of every product is left alone
//   short_at=N        products with a transposed B and 16 rows lack the last 64 terms of each sum
//   refuse_at=N       cublasLtMatmul fails
//   outside_at=N      the process does not attach

#include <cublasLt.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fstream>
#include <numeric>

#include "fakes/machine.hpp"

namespace {

bool befalls(const char* setting) {
  const char* share = std::getenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
  return share != nullptr && fake::machine().number(setting, 0) == std::stoi(share);
}

// What the opaque types hold.
enum Field { kRows, kColumns, kLeading, kOnA = 0, kOnB = 1 };

/// The rows of A or the columns of B, after the operation on it.
struct Vectors {
  Vectors(const void* data, cublasLtMatrixLayout_t layout, bool contiguous)
      : length(layout->data[contiguous ? kRows : kColumns]) {
    const std::size_t leading = layout->data[kLeading];
    const auto read = [&](std::size_t vector, std::size_t count) {
      std::vector<float> values(count);
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t at = contiguous ? vector * leading + i : i * leading + vector;
        values[i] =
            std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data)[at]} << 16);
      }
      return values;
    };
    std::map<std::vector<float>, std::size_t> starts;
    for (std::size_t i = 0; i < layout->data[contiguous ? kColumns : kRows]; ++i) {
      const auto [entry, fresh] = starts.emplace(read(i, 24), distinct.size());
      if (fresh) {
        distinct.push_back(read(i, length));
      }
      kinds.push_back(entry->second);
    }
  }

  std::size_t length;
  std::vector<std::vector<float>> distinct;
  /// Each one's position in `distinct`.
  std::vector<std::size_t> kinds;
};

template <typename Opaque>
cublasStatus_t destroy(Opaque* handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* lightHandle) {
  if (const char* folder = std::getenv("CUDA_MPS_PIPE_DIRECTORY");
      folder != nullptr && !befalls("outside_at")) {
    const std::ofstream client(std::string(folder) + "/clients/" + std::to_string(getpid()));
  }
  *lightHandle = reinterpret_cast<cublasLtHandle_t>(new char);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
  return destroy(reinterpret_cast<char*>(lightHandle));
}

std::size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

const char* cublasLtGetStatusName(cublasStatus_t /*status*/) { return "CUBLAS_STATUS_FAKE"; }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* matLayout, cudaDataType type,
                                          std::uint64_t rows, std::uint64_t cols, std::int64_t ld) {
  if (type != CUDA_R_16BF || static_cast<std::uint64_t>(ld) < rows) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  *matLayout = new cublasLtMatrixLayoutOpaque_t{{rows, cols, static_cast<std::uint64_t>(ld)}};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  return destroy(matLayout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc,
                                        cublasComputeType_t /*computeType*/,
                                        cudaDataType_t /*scaleType*/) {
  *matmulDesc = new cublasLtMatmulDescOpaque_t{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return destroy(matmulDesc);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void* buf,
                                              std::size_t sizeInBytes) {
  if (sizeInBytes != sizeof(std::int32_t) ||
      (attr != CUBLASLT_MATMUL_DESC_TRANSA && attr != CUBLASLT_MATMUL_DESC_TRANSB)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  matmulDesc->data[attr == CUBLASLT_MATMUL_DESC_TRANSA ? kOnA : kOnB] =
      *static_cast<const std::int32_t*>(buf);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* pref) {
  *pref = new cublasLtMatmulPreferenceOpaque_t{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return destroy(pref);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t /*pref*/,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void* /*buf*/, std::size_t sizeInBytes) {
  return attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES && sizeInBytes == sizeof(std::uint64_t)
             ? CUBLAS_STATUS_SUCCESS
             : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t /*lightHandle*/, cublasLtMatmulDesc_t /*operationDesc*/,
    cublasLtMatrixLayout_t /*Adesc*/, cublasLtMatrixLayout_t /*Bdesc*/,
    cublasLtMatrixLayout_t /*Cdesc*/, cublasLtMatrixLayout_t /*Ddesc*/,
    cublasLtMatmulPreference_t /*preference*/, int /*requestedAlgoCount*/,
    cublasLtMatmulHeuristicResult_t* heuristicResultsArray, int* returnAlgoCount) {
  *heuristicResultsArray = {};
  *returnAlgoCount = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*lightHandle*/, cublasLtMatmulDesc_t computeDesc,
                              const void* /*alpha*/, const void* A, cublasLtMatrixLayout_t Adesc,
                              const void* B, cublasLtMatrixLayout_t Bdesc, const void* /*beta*/,
                              const void* /*C*/, cublasLtMatrixLayout_t /*Cdesc*/, void* D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t* /*algo*/,
                              void* /*workspace*/, std::size_t /*workspaceSizeInBytes*/,
                              cudaStream_t /*stream*/) {
  if (befalls("refuse_at")) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  const bool b_transposed = computeDesc->data[kOnB] == CUBLAS_OP_T;
  const Vectors a(A, Adesc, computeDesc->data[kOnA] == CUBLAS_OP_T);
  const Vectors b(B, Bdesc, !b_transposed);
  const std::size_t rows = Ddesc->data[kRows];
  const std::size_t columns = Ddesc->data[kColumns];
  if (a.length != b.length || a.kinds.size() != rows || b.kinds.size() != columns) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const std::size_t terms = a.length - (befalls("short_at") && b_transposed && rows == 16 ? 64 : 0);
  std::vector<std::vector<std::uint16_t>> results;
  for (const std::vector<float>& column : b.distinct) {
    std::vector<std::uint16_t> sums;
    for (const std::vector<float>& row : a.distinct) {
      const float sum = std::transform_reduce(row.data(), row.data() + terms, column.data(), 0.0F);
      sums.push_back(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(sum) >> 16));
    }
    auto& result = results.emplace_back();
    for (const std::size_t kind : a.kinds) {
      result.push_back(sums[kind]);
    }
  }
  const std::size_t skipped = befalls("unwritten_at") ? 1 : 0;
  for (std::size_t j = 0; j < columns; ++j) {
    std::copy_n(results[b.kinds[j]].begin(), rows - (j + 1 == columns ? skipped : 0),
                static_cast<std::uint16_t*>(D) + j * Ddesc->data[kLeading]);
  }
  return CUBLAS_STATUS_SUCCESS;
}
