#pragma once

#include <string>

#include "device/clock_control.hpp"
#include "device/nvml/nvml_library.hpp"

namespace cowatt::nvml {

/// Throws a machine error unless `uuid` is that of a card. A MIG instance has no settings.
[[nodiscard]] nvmlDevice_t whole_card(const Library& library, const std::string& uuid);

[[nodiscard]] SettingRange read_range(const Library& library, nvmlDevice_t card);

}  // namespace cowatt::nvml
