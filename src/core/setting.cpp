#include "core/setting.hpp"

#include <fmt/core.h>

#include <vector>

#include "core/text.hpp"

namespace cowatt {

Setting setting_of(const Configuration& configuration) {
  return {configuration.locked_core_mhz, configuration.locked_mem_mhz, configuration.power_limit_w};
}

Configuration at_setting(Configuration configuration, const Setting& setting) {
  configuration.locked_core_mhz = setting.core_mhz;
  configuration.locked_mem_mhz = setting.mem_mhz;
  configuration.power_limit_w = setting.power_limit_w;
  return configuration;
}

std::string describe(const Setting& setting) {
  std::vector<std::string> parts;
  if (setting.core_mhz) {
    parts.push_back(fmt::format("core {} MHz", *setting.core_mhz));
  }
  if (setting.mem_mhz) {
    parts.push_back(fmt::format("memory {} MHz", *setting.mem_mhz));
  }
  if (setting.power_limit_w) {
    parts.push_back(fmt::format("limit {} W", *setting.power_limit_w));
  }
  return parts.empty() ? "the defaults" : join(parts, ", ");
}

}  // namespace cowatt
