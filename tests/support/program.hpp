#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "support/paths.hpp"

namespace cowatt::test {

struct Finished {
  /// The exit status, or 128 plus the signal that ended it.
  int status = 0;
  std::string out;
  std::string err;
};

/// The built `cowatt`, running in `folder`. `environment` holds NAME=VALUE settings on top of the
/// test's own, from which CUDA_VISIBLE_DEVICES is set empty so that no real GPU is touched.
class Program {
 public:
  Program(const ScratchFolder& folder, const std::vector<std::string>& arguments,
          const std::vector<std::string>& environment = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  void signal(int number) const;
  Finished wait();

 private:
  ScratchFolder streams_;
  pid_t pid_ = 0;
};

inline Finished run_cowatt(const ScratchFolder& folder, const std::vector<std::string>& arguments,
                           const std::vector<std::string>& environment = {}) {
  return Program(folder, arguments, environment).wait();
}

}  // namespace cowatt::test
