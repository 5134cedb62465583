#pragma once

#include <filesystem>
#include <string_view>

namespace cowatt {

/// Gives `file` the whole of `content`, or throws and leaves it as it was. Links are followed and
/// permissions kept. A pipe or device, which cannot be replaced, is written to.
void replace_file(const std::filesystem::path& file, std::string_view content);

}  // namespace cowatt
