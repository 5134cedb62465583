#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "core/build_info.hpp"
#include "fakes/machine.hpp"
#include "support/paths.hpp"

namespace cowatt::test {

inline std::filesystem::path fakes_dir() { return binary_dir() / "fakes"; }
inline std::filesystem::path fake_workload() { return fakes_dir() / "libworkload.so.1"; }

/// Loads the fakes ahead of the product, and fails a test that breaks a rule of the driver or leaks
/// a handle. It aborts rather than let a test reach a real GPU.
class FakeGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (COWATT_HAVE_CUDA == 0) {
      GTEST_SKIP() << "built without CUDA";
    }
    for (const char* name : {"libnvidia-ml.so.1", "libcuda.so.1"}) {
      dlopen((fakes_dir() / name).c_str(), RTLD_NOW);
      library_ = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
      if (library_ == nullptr || dlsym(library_, "cowatt_fake_restart") == nullptr) {
        std::fprintf(stderr, "%s is not the fake; build the target 'fakes'\n", name);
        std::abort();
      }
    }
    unsetenv("CUDA_VISIBLE_DEVICES");
    unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
    configure("");
  }

  void TearDown() override {
    if (library_ != nullptr) {
      EXPECT_EQ(complaints(), "");
    }
  }

  /// For the settings see machine.hpp.
  void configure(const std::string& settings) const {
    reinterpret_cast<decltype(&cowatt_fake_configure)>(dlsym(library_, "cowatt_fake_configure"))(
        settings.c_str());
  }

  /// No GPU may be open.
  [[nodiscard]] std::string complaints() const {
    return reinterpret_cast<decltype(&cowatt_fake_restart)>(
        dlsym(library_, "cowatt_fake_restart"))();
  }

 private:
  void* library_ = nullptr;
};

}  // namespace cowatt::test
