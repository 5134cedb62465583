#pragma once

#include <iosfwd>
#include <span>

#include "core/trial.hpp"

namespace cowatt {

/// Writes the JSON form of a trial table (docs/formats.md), one trial to a line.
void write_trial_json(std::ostream& out, std::span<const Trial> trials);

}  // namespace cowatt
