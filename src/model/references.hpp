#pragma once

#include <map>
#include <span>
#include <string>

#include "core/outcome.hpp"

namespace cowatt {

/// Each workload's fastest solo outcome at default clocks, whatever its SM count.
using References = std::map<std::string, Outcome>;

/// Throws an input error that names a workload of `outcomes` which never ran alone.
[[nodiscard]] References find_references(std::span<const Outcome> outcomes);

}  // namespace cowatt
