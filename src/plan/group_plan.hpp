#pragma once

#include <span>
#include <vector>

#include "plan/menu.hpp"

namespace cowatt {

// For the strategies that give each workload one group.

/// Whether the menu has any way to run `lineup` together, whether or not it pays.
[[nodiscard]] bool can_share(const Menu& menu, const Lineup& lineup);

/// The head of `queue` takes the first, or else the last, of the others that it can share with, and
/// so on. One that can share with none stays alone.
enum class Partner { first, last };
[[nodiscard]] std::vector<Lineup> pair_off(const Menu& menu, std::vector<std::size_t> queue,
                                           Partner partner);

/// The plan that gives each of `groups` one `GroupRun`, chosen for the goal, and runs the other
/// workloads alone. The groups are disjoint. Throws `Unreachable`.
[[nodiscard]] Solution plan_groups(const Menu& menu, std::span<const Lineup> groups);

/// Tells of the workloads whose use of DRAM was neither counted nor declared.
void note_guessed_dram(const Menu& menu, Solution& solution);

}  // namespace cowatt
