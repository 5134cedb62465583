#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advise/hardware.hpp"
#include "advise/payback.hpp"

namespace cowatt {

struct HardwareReport {
  /// The names under which the same work was measured.
  std::vector<std::string> workloads;
  HardwareQuestion question;
  HardwareAdvice advice;
  std::optional<PaybackQuestion> replacement;
  std::vector<Payback> paybacks;
};

[[nodiscard]] std::string hardware_text(const HardwareReport& report);
/// docs/advise.md lists the fields.
[[nodiscard]] std::string hardware_json(const HardwareReport& report);

}  // namespace cowatt
