#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/clock_control.hpp"

namespace cowatt::tune {

enum class Axes { clocks, core, power_limit };

/// Which of a card's settings to choose from.
struct Scope {
  /// None for the axes that have values below, or else the clocks, or else the power limit.
  std::optional<Axes> axes;
  /// Empty for all that the card offers.
  std::vector<int> core_mhz;
  std::vector<int> mem_mhz;
  std::vector<int> power_limit_w;
};

/// Throws an input error if `scope` mixes clocks with the power limit.
void validate(const Scope& scope);

/// The defaults, and the settings in `scope`. Throws if the card does not offer them.
[[nodiscard]] std::vector<Setting> list_settings(const SettingRange& range, const Scope& scope);

/// How to apply a setting without cowatt.
struct Recipe {
  /// Shell commands.
  std::vector<std::string> apply;
  std::vector<std::string> undo;
  /// For srun or sbatch. Empty for a power limit, which Slurm cannot set.
  std::string slurm_flag;
};

/// `device` is for nvidia-smi's -i, and `limit_w` the limit to go back to, if known.
[[nodiscard]] Recipe recipe_for(const Setting& setting, const std::string& device,
                                std::optional<int> limit_w);

}  // namespace cowatt::tune
