#pragma once

#include <span>
#include <string>
#include <vector>

#include "tune/search.hpp"

namespace cowatt::tune {

/// The readings of one configuration at several settings, with repeats averaged. An axis on which
/// they all agree is left empty.
struct Sweep {
  /// With no setting.
  Configuration configuration;
  std::vector<Reading> readings;
  Origin origin = Origin::measured;

  [[nodiscard]] std::vector<Setting> settings() const;
  /// `setting` must be one of `settings()`.
  [[nodiscard]] const Reading& at(const Setting& setting) const;
};

/// One for each configuration among the valid `trials` in which every member made progress.
[[nodiscard]] std::vector<Sweep> sweeps_in(std::span<const Trial> trials);

/// The sweep of `workloads` together that has the most settings. `gpu` is part of a model's name,
/// needed if there are several. Throws an input error if there is no such sweep.
[[nodiscard]] const Sweep& find_sweep(std::span<const Sweep> sweeps,
                                      std::vector<std::string> workloads, const std::string& gpu);

/// The sweeps of other lone workloads on the GPU model of `subject`.
[[nodiscard]] std::vector<std::vector<Reading>> prior_for(const Configuration& subject,
                                                          std::span<const Sweep> sweeps);

/// Throws an input error if `subject` is a group, and a member never ran alone.
[[nodiscard]] Aim aim_for(const Configuration& subject, const Goal& goal,
                          std::span<const Sweep> sweeps);

}  // namespace cowatt::tune
