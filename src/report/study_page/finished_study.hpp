#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/study_page/findings.hpp"

namespace cowatt::study_page {

/// The first of `documents` (see `study_json`) that ran a plan for exactly the workloads of
/// `findings`, on its GPU and driver, at the rates that they still have, and for `goal` if there is
/// one. With none, `warnings` gets the reason against the newest on this GPU.
[[nodiscard]] std::optional<Verdict> newest_fitting_study(std::span<const std::string> documents,
                                                          const Findings& findings,
                                                          const std::optional<Goal>& goal,
                                                          std::vector<std::string>& warnings);

}  // namespace cowatt::study_page
