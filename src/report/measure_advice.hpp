#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "exec/measure/costs.hpp"

namespace cowatt {

enum class Prospect { unknown, unlikely, possible, likely };

[[nodiscard]] std::string_view to_string(Prospect prospect);

/// Whether a change would save energy. It is a rule of thumb, not a measurement.
struct Lever {
  Prospect prospect = Prospect::unknown;
  std::string reason;
};

struct Advice {
  /// Sentences on what the command leaves idle.
  std::vector<std::string> findings;
  /// False if the figures allow no word on any lever; the findings then say why.
  bool judged = false;
  Lever sharing;
  Lever lower_clocks;
  Lever smaller_gpu;
};

/// For a command that took `time_s` and kept `cores` of the host's busy.
[[nodiscard]] Advice advise_on(const CardInfo& info, const CardCost& card, double time_s,
                               double cores);

}  // namespace cowatt
