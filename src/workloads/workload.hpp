#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "device/compute.hpp"
#include "device/kernel.hpp"

namespace cowatt {

/// A user's program, as a line for the shell.
struct Command {
  std::string line;
  /// A regular expression for the output that shows progress. If empty, a whole run is a unit.
  std::string progress;
  std::map<std::string, std::string> variables;
  /// Absolute.
  std::string folder;
};

/// Something to run. Describing one needs no GPU; `set_up` does.
struct Workload {
  /// How tables and reports call it: "gemm", "gemm:m=4096", or a name from a study file.
  std::string name;
  /// Every size and setting, defaults included. With `source_hash` it decides whether a stored
  /// trial is of the same workload.
  std::string parameters;
  std::string source_hash;
  /// Whether it calls cuBLAS through `Stream::gemm`, whose version then counts as source.
  bool uses_blas = false;
  Demand demand;
  /// Allocates and fills its data, runs it once on the whole GPU and checks the result. The kernel
  /// must not outlive the `Compute`.
  std::function<std::unique_ptr<Kernel>(Compute&)> set_up;
  /// A command has no `demand`, and its `set_up` gives no kernel.
  std::optional<Command> command;
  /// The argument of `workloads_named` by which another process can find this kernel.
  std::string argument;
};

}  // namespace cowatt
