#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/outcome.hpp"
#include "model/physics.hpp"

namespace cowatt {

/// The resource of which a little more would speed a group up the most.
enum class Limit { sms, dram, l2, power, turns };

[[nodiscard]] std::string_view to_string(Limit limit);

struct Prediction {
  /// Of origin `predicted`, with 95% intervals.
  Outcome outcome;
  /// Absent if no trial recorded a clock.
  std::optional<double> core_mhz;
};

/// Predicts what a configuration yields (docs/model.md). Solo trials are enough. Group trials teach
/// it each workload's traits, and correct it near themselves.
class Model {
 public:
  /// Uses the valid trials that were not predicted and ran at default clocks. They must be of one
  /// GPU model. Throws an input error if none is a solo trial.
  explicit Model(std::span<const Trial> trials, const Constants& constants = {});

  [[nodiscard]] const Card& card() const { return physics_.card(); }
  /// In the order of their names.
  [[nodiscard]] std::span<const Profile> profiles() const { return physics_.profiles(); }

  /// These throw an input error for an unknown workload, or for clocks other than the defaults.
  [[nodiscard]] Prediction predict(const Configuration& configuration) const;
  [[nodiscard]] Limit limit(const Configuration& configuration) const;

  // For screening very many groups: `predict` less the intervals and the corrections near trials.
  // `workload` is a position in `profiles`. A tenant can be kept and used in any number of groups.
  [[nodiscard]] Tenant tenant(std::size_t workload, int sms, bool remainder) const;
  [[nodiscard]] Balance on_partitions(std::span<const Tenant> tenants) const;
  [[nodiscard]] Balance on_streams(std::span<const std::size_t> workloads) const;

 private:
  /// How far the equations were off for one member of a group trial, as logarithms.
  struct Miss {
    std::size_t trial = 0;
    double progress = 0;
    double power = 0;
  };

  /// The mean miss in trials like a given one, and how much of the doubt those remove.
  struct Correction {
    double progress = 0;
    double power = 0;
    double trust = 0;
  };

  [[nodiscard]] Balance balance(Mechanism mechanism, std::span<const Seat> seats,
                                const Supply& supply = {}) const;
  [[nodiscard]] Correction correction(Mechanism mechanism, std::span<const Seat> seats,
                                      std::size_t member) const;
  /// The standard deviation of the logarithm of a member's progress, before corrections.
  [[nodiscard]] double doubt(Mechanism mechanism, std::span<const Seat> seats, std::size_t member,
                             double progress) const;

  Physics physics_;
  Constants constants_;
  /// By workload.
  std::vector<Traits> traits_;
  std::vector<std::vector<Miss>> misses_;
};

}  // namespace cowatt
