#pragma once

#include <string>
#include <vector>

#include "core/machine_cost.hpp"

namespace cowatt::cli {

/// What the same work costs on each machine in `files`: stores, trial tables and the JSON of
/// `measure`, each perhaps as NAME=FILE. `workloads` are the names of that work; if there are
/// none, each file must hold only one.
[[nodiscard]] std::vector<MachineCost> read_machine_costs(const std::vector<std::string>& files,
                                                          const std::vector<std::string>& workloads,
                                                          std::vector<std::string>& warnings);

/// The one of `machines` that has `name` as its name, or else as a part of it.
[[nodiscard]] std::string find_machine(const std::string& name,
                                       const std::vector<std::string>& machines);

}  // namespace cowatt::cli
