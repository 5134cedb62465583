#include "tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "tune/dropouts.hpp"

namespace cowatt::tune {
namespace {

/// Orders settings from the slowest to the defaults.
auto rank(const Setting& setting) {
  constexpr int kUnset = std::numeric_limits<int>::max();
  return std::tuple(setting.mem_mhz.value_or(kUnset), setting.core_mhz.value_or(kUnset),
                    setting.power_limit_w.value_or(kUnset));
}

std::vector<Position> positions_of(std::span<const Setting> settings, const Setting& highest) {
  std::vector<Position> positions(settings.size());
  std::ranges::transform(settings, positions.begin(),
                         [&](const Setting& setting) { return position_of(setting, highest); });
  return positions;
}

class Search {
 public:
  Search(std::span<const Setting> settings, const Aim& aim, const Probe& probe)
      : settings_(settings.begin(), settings.end()), aim_(aim), probe_(probe) {
    std::ranges::sort(settings_, std::greater(), rank);
    const Reading baseline = probe_(settings_.front());
    // The defaults stand where the card chose to run.
    std::vector<Setting> placed = settings_;
    if (baseline.setting.is_default() && highest_of(placed).core_mhz && baseline.core_mhz >= 1) {
      placed.front().core_mhz = static_cast<int>(std::min(*baseline.core_mhz, 1e6));
    }
    highest_ = highest_of(placed);
    positions_ = positions_of(placed, highest_);
    tuning_.settings = settings_.size();
    add(0, baseline);
  }

  void sweep() {
    for (std::size_t at = 1; at < settings_.size(); ++at) {
      add(at, probe_(settings_[at]));
    }
  }

  void explore(const SearchOptions& options) {
    std::vector<Curve> recorded;
    for (const auto& other : options.prior) {
      if (auto curve = recorded_curve(other, positions_, highest_)) {
        recorded.push_back(std::move(*curve));
      }
    }
    tuning_.prior_sweeps = recorded.size();
    const Belief before(positions_, recorded, options.constants);
    while (tried_.size() < *options.budget) {
      judge();
      const std::size_t at = most_promising(before);
      add(at, probe_(settings_[at]));
    }
  }

  [[nodiscard]] Tuning finish(bool confirm) {
    judge();
    while (confirm && tuning_.best && tuning_.readings[*tuning_.best].repeats == 1) {
      Reading& winner = tuning_.readings[*tuning_.best];
      winner = merged(winner, probe_(winner.setting));
      judge();
    }
    return tuning_;
  }

 private:
  void add(std::size_t at, Reading reading) {
    tried_.push_back(at);
    tuning_.readings.push_back(std::move(reading));
  }

  void judge() {
    std::vector<Position> positions(tried_.size());
    std::ranges::transform(tried_, positions.begin(),
                           [&](std::size_t at) { return positions_[at]; });
    tuning_.scores = score(tuning_.readings, aim_);
    tuning_.dropouts = find_dropouts(tuning_.readings, positions);
    // A dropout spoils no time, and wins otherwise only if nothing else is allowed.
    const auto order = [&](std::size_t i) {
      return std::pair(weighs_energy() && tuning_.dropouts[i], tuning_.scores[i].cost);
    };
    tuning_.best.reset();
    for (std::size_t i = 0; i < tried_.size(); ++i) {
      if (tuning_.scores[i].allowed() && tuning_.readings[i].held() &&
          (!tuning_.best || order(i) < order(*tuning_.best))) {
        tuning_.best = i;
      }
    }
  }

  [[nodiscard]] bool weighs_energy() const {
    return aim_.goal.objective == Objective::energy || aim_.goal.objective == Objective::edp;
  }

  /// Starts from `belief` each time, since a new reading can expose an old one as a dropout.
  [[nodiscard]] std::size_t most_promising(Belief belief) const {
    for (std::size_t i = 0; i < tried_.size(); ++i) {
      if (tuning_.readings[i].held()) {
        belief.observe_time(tried_[i], std::log(tuning_.scores[i].time_ratio));
        if (!tuning_.dropouts[i]) {
          belief.observe_energy(tried_[i], std::log(tuning_.scores[i].energy_ratio));
        }
      }
    }
    const Score& leader = tuning_.scores[tuning_.best.value_or(0)];
    Belief::Target target{.energy_power = weighs_energy() ? 1.0 : 0.0,
                          .time_power = aim_.goal.objective == Objective::energy ? 0.0 : 1.0,
                          .longest = leader.strain > 0 ? std::log(leader.time_ratio / leader.strain)
                                                       : std::numeric_limits<double>::infinity()};
    // Until something is allowed, anything allowed is a gain.
    target.cost_to_beat = target.energy_power * std::log(leader.energy_ratio) +
                          target.time_power * std::log(leader.time_ratio) + (tuning_.best ? 0 : 1);
    const std::vector<double> promises = belief.promise(target);
    std::optional<std::size_t> next;
    for (std::size_t at = 0; at < promises.size(); ++at) {
      if (std::ranges::count(tried_, at) == 0 && (!next || promises[at] > promises[*next])) {
        next = at;
      }
    }
    return *next;
  }

  /// From the baseline down.
  std::vector<Setting> settings_;
  const Aim& aim_;
  const Probe& probe_;
  Setting highest_;
  std::vector<Position> positions_;
  /// The place in `settings_` of each reading.
  std::vector<std::size_t> tried_;
  Tuning tuning_;
};

}  // namespace

Setting baseline_of(std::span<const Setting> settings) {
  return std::ranges::max(settings, {}, rank);
}

Tuning search(std::span<const Setting> settings, const Aim& aim, const SearchOptions& options,
              const Probe& probe) {
  Search state(settings, aim, probe);
  if (options.budget && *options.budget < settings.size()) {
    state.explore(options);
  } else {
    state.sweep();
  }
  return state.finish(options.confirm);
}

Setting first_guess(std::span<const Setting> settings) {
  std::vector<double> sums(settings.size());
  for (const Curve& curve : plausible_curves(positions_of(settings, highest_of(settings)))) {
    std::ranges::transform(sums, curve.log_energy, sums.begin(), std::plus());
  }
  return settings[std::ranges::min_element(sums) - sums.begin()];
}

}  // namespace cowatt::tune
