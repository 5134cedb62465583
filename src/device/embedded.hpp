#pragma once

#include <map>
#include <string_view>

namespace cowatt {

/// Compiled kernels inside the program, by the stem of their .cu file. The build generates the
/// functions that return these (`cowatt_embed_kernels`); without a toolkit they return none.
using EmbeddedImages = std::map<std::string_view, const void*>;

}  // namespace cowatt
