#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "device/open_gpu.hpp"

namespace cowatt::test {

/// For tests that need a real GPU, and are skipped without one.
class RealGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      static_cast<void>(visible_gpus());
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
    gpu_ = open_gpu({.timeout_s = 120});
  }

  [[nodiscard]] Gpu& gpu() const { return *gpu_; }
  [[nodiscard]] const GpuInfo& info() const { return gpu_->info(); }
  [[nodiscard]] Compute& compute() const { return *gpu_->compute(); }

 private:
  std::unique_ptr<Gpu> gpu_;
};

}  // namespace cowatt::test
