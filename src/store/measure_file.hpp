#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/machine_cost.hpp"

namespace cowatt {

/// The commands in what `cowatt measure --json` printed. One that failed or shared its GPU is left
/// out with a warning. Throws an input error about the file `name` for any other JSON.
[[nodiscard]] std::vector<MachineCost> parse_measure_json(const std::string& name,
                                                          std::string_view text,
                                                          std::vector<std::string>& warnings);

}  // namespace cowatt
