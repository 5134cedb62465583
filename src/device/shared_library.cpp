#include "device/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "core/build_info.hpp"
#include "core/error.hpp"

namespace cowatt {
namespace {

constexpr int kOpenFlags = RTLD_NOW | RTLD_LOCAL;

std::vector<std::filesystem::path> toolkit_roots() {
  std::vector<std::filesystem::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') {
      roots.emplace_back(value);
    }
  }
  if (!kCudaRoot.empty()) {
    roots.emplace_back(kCudaRoot);
  }
  roots.emplace_back("/usr/local/cuda");
  return roots;
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& name, const std::string& remedy)
    : handle_(dlopen(name.c_str(), kOpenFlags)) {
  if (handle_ == nullptr) {
    throw Error(Fault::machine, fmt::format("cannot load {}", dlerror()), remedy);
  }
}

SharedLibrary SharedLibrary::from_toolkit(const std::string& name) {
  const std::string remedy =
      "install the CUDA toolkit, and set CUDA_HOME if it is not in /usr/local/cuda";
  if (dlopen(name.c_str(), kOpenFlags) == nullptr) {
    for (const auto& root : toolkit_roots()) {
      for (const char* folder : {"lib64", "lib"}) {
        std::error_code ignored;
        if (const auto file = root / folder / name; std::filesystem::exists(file, ignored)) {
          return {file.string(), remedy};
        }
      }
    }
  }
  return {name, remedy};
}

std::string SharedLibrary::path() const {
  link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

void* SharedLibrary::address(const char* symbol) const { return dlsym(handle_, symbol); }

void* SharedLibrary::required_address(const char* symbol) const {
  void* found = address(symbol);
  if (found == nullptr) {
    throw Error(Fault::machine, fmt::format("{} has no function {}", path(), symbol),
                "install a newer version of it");
  }
  return found;
}

}  // namespace cowatt
