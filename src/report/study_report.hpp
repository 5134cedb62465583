#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "study/study.hpp"

namespace cowatt {

/// The saving first, then what to run together, then the measurements behind both.
[[nodiscard]] std::string study_text(const StudyResult& result);

/// The object that `study --json` prints; docs/study.md lists its fields.
[[nodiscard]] nlohmann::ordered_json study_json(const StudyResult& result);

}  // namespace cowatt
