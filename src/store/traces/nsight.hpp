#pragma once

#include <filesystem>

#include "store/traces/byte_source.hpp"
#include "store/traces/profile.hpp"

namespace cowatt::traces {

/// Reads what `nsys export --type sqlite` wrote. `source` is `file`, not yet read. The file is
/// opened read-only; a gzipped one is unpacked into memory.
[[nodiscard]] Profile read_nsight(const std::filesystem::path& file, ByteSource& source);

}  // namespace cowatt::traces
