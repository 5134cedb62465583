#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/outcome.hpp"

namespace cowatt {

/// Each workload's fastest solo outcome at default clocks, whatever its SM count.
using References = std::map<std::string, Outcome>;

/// Whether `configuration` locks no clock and sets no power limit.
[[nodiscard]] bool at_default_clocks(const Configuration& configuration);

/// A predicted outcome never displaces a measured one. Throws an input error that names a workload
/// of `outcomes` which never ran alone at default clocks.
[[nodiscard]] References find_references(std::span<const Outcome> outcomes);

[[nodiscard]] std::vector<std::string> workloads_of(const References& references);

}  // namespace cowatt
