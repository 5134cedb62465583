#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "model/metrics.hpp"
#include "plan/strategy.hpp"
#include "sharing/green.hpp"
#include "sharing/streams.hpp"

namespace cowatt::test {

/// What is known of a GPU: trials, and all that planning derives from them.
struct Knowledge {
  explicit Knowledge(const std::vector<Trial>& trials)
      : known(average_repeats(trials)), references(find_references(known)), model(trials) {}

  [[nodiscard]] Solution plan(std::string_view strategy, const Goal& goal = {},
                              const Scope& scope = {},
                              Partition partition = Partition::searched) const {
    return plan_with(strategy, partition, known, references, &model, goal, scope);
  }

  /// The known outcomes, and a prediction for every other configuration of up to `largest`.
  [[nodiscard]] std::vector<Outcome> everything(const GpuInfo& gpu, std::size_t largest) const {
    std::vector<Outcome> all = known;
    std::erase_if(all, [&](const Outcome& o) { return o.configuration.members.size() > largest; });
    std::vector<std::string> group;
    const std::function<void(References::const_iterator)> grow = [&](auto next) {
      if (group.size() > 1) {
        std::vector<Configuration> configurations = all_splits(gpu, group);
        configurations.push_back(on_streams(gpu, group));
        for (const Configuration& configuration : configurations) {
          if (!std::ranges::binary_search(known, configuration, {}, &Outcome::configuration)) {
            all.push_back(model.predict(configuration).outcome);
          }
        }
      }
      while (group.size() < largest && next != references.end()) {
        group.push_back(next->first);
        grow(++next);
        group.pop_back();
      }
    };
    grow(references.begin());
    return all;
  }

  std::vector<Outcome> known;
  References references;
  Model model;
};

/// The figure that `objective` minimises.
inline double cost_of(const Plan& plan, const References& references, Objective objective) {
  switch (objective) {
    case Objective::energy:
      return plan.energy_j();
    case Objective::throughput:
      return plan.time_s();
    case Objective::edp:
      return plan.energy_j() * plan.time_s();
    case Objective::latency:
      break;
  }
  return latency_of(plan, references);
}

}  // namespace cowatt::test
