#pragma once

#include <string>
#include <string_view>

namespace cowatt::queue {

/// `command` without its arguments' values, so that it is the same for all the commands of a sweep:
/// "python train.py --lr 0.1 data/7" becomes "python train.py --lr # #". Programs, scripts, modules
/// and subcommands stay.
[[nodiscard]] std::string family_of(std::string_view command);

}  // namespace cowatt::queue
