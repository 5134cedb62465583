#include "workloads/user/nvrtc.hpp"

#include <gmock/gmock.h>

#include "core/build_info.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace cowatt::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class NvrtcTest : public testing::Test {
 protected:
  void SetUp() override {
    if (COWATT_HAVE_CUDA == 0) {
      GTEST_SKIP() << "built without CUDA";
    }
  }

  [[nodiscard]] Cubin compile(const std::string& text, const std::vector<std::string>& kernels,
                              const std::vector<std::string>& options = {}) const {
    return compile_cubin({.source = folder_.write("k.cu", text),
                          .include_folders = {folder_.path()},
                          .options = options,
                          .kernels = kernels},
                         90);
  }

  [[nodiscard]] std::string refusal(const std::string& text, const std::string& kernel,
                                    const std::vector<std::string>& options = {}) const {
    return error_of(Fault::input, [&] { return compile(text, {kernel}, options); });
  }

  ScratchFolder folder_;
};

constexpr const char* kEmpty = "__global__ void k() {}";

TEST_F(NvrtcTest, FindsPlainAndTemplateKernels) {
  const Cubin cubin = compile(R"(
      extern "C" __global__ void plain(int*) {}
      namespace a { template <typename T, int N> __global__ void fill(T* p) { *p = N; } })",
                              {"plain", "a::fill<float, 4>"});
  EXPECT_THAT(cubin.image, AllOf(StartsWith("\177ELF"), HasSubstr("sm_90")));
  EXPECT_THAT(cubin.symbols, ElementsAre("plain", "_ZN1a4fillIfLi4EEEvPT_"));
}

TEST_F(NvrtcTest, FindsLocalAndToolkitHeaders) {
  folder_.write("local.cuh", "constexpr int kTwo = TWO;");
  const Cubin cubin = compile(R"(
      #include <cooperative_groups.h>
      #include <cuda_bf16.h>
      #include <cuda/std/cstdint>
      #include "local.cuh"
      static_assert(kTwo == 2);
      extern "C" __global__ void k(__nv_bfloat16* p, cuda::std::int32_t n) { p[n] = kTwo; })",
                              {"k"}, {"-DTWO=2"});
  EXPECT_THAT(cubin.symbols, ElementsAre("k"));
}

TEST_F(NvrtcTest, AnOptionMayNameTheArchitecture) {
  EXPECT_THAT(compile(kEmpty, {"k"}, {"-arch=sm_90a"}).image, HasSubstr("sm_90a"));
  EXPECT_THAT(refusal(kEmpty, "k", {"-arch=compute_90"}), HasSubstr("no machine code"));
}

TEST_F(NvrtcTest, MistakesComeWithTheLog) {
  EXPECT_THAT(refusal("\n__global__ void k() { oops; } // \033[2J", "k"),
              AllOf(HasSubstr("k.cu(2)"), HasSubstr("\"oops\" is undefined"),
                    HasSubstr("-> mend the source"), testing::Not(HasSubstr("\033"))));
  EXPECT_THAT(refusal(kEmpty, "other"), HasSubstr("must each name one __global__ function"));
  EXPECT_THAT(refusal("__device__ void k() {}", "k"), HasSubstr("__global__ function"));
  EXPECT_THAT(refusal(kEmpty, "k", {"--fastest"}),
              AllOf(HasSubstr("--fastest"), HasSubstr("-> give NVRTC's options")));
}

}  // namespace
}  // namespace cowatt::test
