#include "device/cuda/blas.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <tuple>
#include <vector>

#include "device/cuda/blas_library.hpp"

namespace cowatt::cuda {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;
/// A later candidate must be this much faster, so that timing noise rarely changes the choice.
constexpr double kClearlyFaster = 0.97;
/// Below this many operations per byte, a product waits for memory.
constexpr double kSkinnyIntensity = 100;

/// A product as cuBLAS sees it. It is column-major, so the row-major out = a * b^T is asked for as
/// out^T = (b^T)^T * a^T.
struct Problem {
  Owned<cublasLtMatmulDesc_t> operation;
  Owned<cublasLtMatrixLayout_t> b;
  Owned<cublasLtMatrixLayout_t> a;
  Owned<cublasLtMatrixLayout_t> out;
};

struct Choice {
  std::shared_ptr<Problem> problem;
  cublasLtMatmulAlgo_t algorithm{};
};

/// The SM counts to tell the heuristics about, with how many candidates to take for each.
std::vector<std::pair<int, int>> sm_targets(const Gemm& product, const Partition& partition) {
  std::vector<std::pair<int, int>> targets{{partition.sms, 4}};
  // Clusters of blocks may not fit on the remainder's SMs.
  if (partition.remainder_sms > 0 && partition.sms > partition.remainder_sms) {
    targets.emplace_back(partition.sms - partition.remainder_sms, 1);
  }
  if (static_cast<double>(std::min(product.m, product.n)) < kSkinnyIntensity) {
    targets.emplace_back(std::max(2, partition.sms / 3 * 2), 2);
    targets.emplace_back(std::max(2, partition.sms / 4 * 2), 2);
  }
  return targets;
}

}  // namespace

class Blas::Loaded {
 public:
  explicit Loaded(Context& context)
      : context_(context),
        flush_bytes_(std::size_t{2} * context.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
        flush_(allocate(context, flush_bytes_)) {
    cublasLtHandle_t handle = nullptr;
    COWATT_LT(library_, cublasLtCreate, &handle);
    handle_ = context.own(handle, library_.cublasLtDestroy);
  }

  [[nodiscard]] std::string version() const {
    return std::to_string(library_.cublasLtGetVersion());
  }

  void run(const Gemm& product, CudaStream& stream) {
    const Key key{product.m,    product.n,
                  product.k,    product.add != nullptr,
                  stream.sms(), stream.partition().remainder_sms};
    auto found = choices_.find(key);
    if (found == choices_.end()) {
      found = choices_.emplace(key, fastest(product, stream)).first;
    }
    library_.check(launch(found->second, product, stream), "cublasLtMatmul");
  }

 private:
  using Key = std::tuple<std::int64_t, std::int64_t, std::int64_t, bool, int, int>;

  Owned<cublasLtMatrixLayout_t> layout(std::int64_t rows, std::int64_t columns) {
    cublasLtMatrixLayout_t made = nullptr;
    COWATT_LT(library_, cublasLtMatrixLayoutCreate, &made, CUDA_R_16BF, rows, columns, rows);
    return context_.own(made, library_.cublasLtMatrixLayoutDestroy);
  }

  std::shared_ptr<Problem> describe(const Gemm& product, std::int32_t sm_target) {
    cublasLtMatmulDesc_t operation = nullptr;
    COWATT_LT(library_, cublasLtMatmulDescCreate, &operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    auto problem = std::make_shared<Problem>();
    problem->operation = context_.own(operation, library_.cublasLtMatmulDescDestroy);
    const std::int32_t transposed = CUBLAS_OP_T;
    COWATT_LT(library_, cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSA,
              &transposed, sizeof transposed);
    COWATT_LT(library_, cublasLtMatmulDescSetAttribute, operation,
              CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, &sm_target, sizeof sm_target);
    problem->b = layout(product.k, product.n);
    problem->a = layout(product.k, product.m);
    problem->out = layout(product.n, product.m);
    return problem;
  }

  std::vector<Choice> candidates(const Gemm& product, const Partition& partition) {
    cublasLtMatmulPreference_t made = nullptr;
    COWATT_LT(library_, cublasLtMatmulPreferenceCreate, &made);
    const auto preference = context_.own(made, library_.cublasLtMatmulPreferenceDestroy);
    const std::uint64_t workspace_bytes = kWorkspaceBytes;
    COWATT_LT(library_, cublasLtMatmulPreferenceSetAttribute, made,
              CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof workspace_bytes);
    // Partial sums stay in FP32, and no block waits for another that a partition may not be
    // running.
    const std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    COWATT_LT(library_, cublasLtMatmulPreferenceSetAttribute, made,
              CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &reductions, sizeof reductions);

    std::vector<Choice> all;
    for (const auto& [sms, wanted] : sm_targets(product, partition)) {
      const auto problem = describe(product, sms);
      std::vector<cublasLtMatmulHeuristicResult_t> results(wanted);
      int count = 0;
      COWATT_LT(library_, cublasLtMatmulAlgoGetHeuristic, handle_.get(), problem->operation.get(),
                problem->b.get(), problem->a.get(), problem->out.get(), problem->out.get(), made,
                wanted, results.data(), &count);
      for (int i = 0; i < count; ++i) {
        all.push_back({problem, results[i].algo});
      }
    }
    return all;
  }

  Choice fastest(const Gemm& product, CudaStream& stream) {
    constexpr double kEnoughS = 3e-3;
    constexpr int kMostRuns = 5;
    Choice best;
    double best_s = std::numeric_limits<double>::infinity();
    cublasStatus_t refusal = CUBLAS_STATUS_NOT_SUPPORTED;
    for (const Choice& choice : candidates(product, stream.partition())) {
      // The first launch loads the kernel, or finds that it does not fit this partition.
      if (const auto status = launch(choice, product, stream); status != CUBLAS_STATUS_SUCCESS) {
        refusal = status;
        continue;
      }
      double least_s = std::numeric_limits<double>::infinity();
      double spent_s = 0;
      for (int run = 0; run < kMostRuns && spent_s < kEnoughS; ++run) {
        // Empties L2, and keeps the GPU busy while the host prepares the launch.
        stream.set_bytes(flush_.get(), 0, flush_bytes_);
        const double took_s = stream.time_s(
            [&] { library_.check(launch(choice, product, stream), "cublasLtMatmul"); });
        least_s = std::min(least_s, took_s);
        spent_s += took_s;
      }
      if (least_s < best_s * kClearlyFaster) {
        best = choice;
        best_s = least_s;
      }
    }
    if (!best.problem) {
      library_.check(refusal, "cublasLtMatmul");
    }
    return best;
  }

  cublasStatus_t launch(const Choice& choice, const Gemm& product, CudaStream& stream) {
    // Products with one output never overlap in time, so they can share a workspace.
    auto& workspace = workspaces_[product.out];
    if (!workspace) {
      workspace = allocate(context_, kWorkspaceBytes);
    }
    const Problem& problem = *choice.problem;
    const float one = 1;
    const float weight_of_add = product.add != nullptr ? 1 : 0;
    return library_.cublasLtMatmul(
        handle_.get(), problem.operation.get(), &one, product.b, problem.b.get(), product.a,
        problem.a.get(), &weight_of_add, product.add != nullptr ? product.add : product.out,
        problem.out.get(), product.out, problem.out.get(), &choice.algorithm, workspace.get(),
        kWorkspaceBytes, stream.handle());
  }

  Context& context_;
  BlasLibrary library_;
  std::size_t flush_bytes_;
  Owned<void*> flush_;
  Owned<cublasLtHandle_t> handle_;
  std::map<const void*, Owned<void*>> workspaces_;
  std::map<Key, Choice> choices_;
};

Blas::Blas(Context& context) : context_(context) {}
Blas::~Blas() = default;

Blas::Loaded& Blas::loaded() {
  if (!loaded_) {
    loaded_ = std::make_unique<Loaded>(context_);
  }
  return *loaded_;
}

void Blas::run(const Gemm& product, CudaStream& stream) { loaded().run(product, stream); }

std::string Blas::version() { return loaded().version(); }

}  // namespace cowatt::cuda
