// The interference model's errors on a recording, and the constants that fit it. Needs no GPU.
// Usage: model_bench TRIALS.csv

#include "model/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>

#include "model/learning.hpp"
#include "recording.hpp"

namespace {

using namespace cowatt;
using Trials = std::vector<Trial>;

/// Round numbers to fit from, so that a left-out workload has had no say in them.
constexpr Constants kUnfitted{4, 0.5, 1, 4, 1, 0.5, 0.2, 0.1, 0.5, 1, 0.5, 1, 0.2, 1, 2, 0.1};

class Errors {
 public:
  void add(const Trial& trial, const Prediction& prediction) {
    for (std::size_t i = 0; i < trial.results.size(); ++i) {
      const Estimate& rate = prediction.outcome.rates_per_s[i];
      const double seen = trial.results[i].rate_per_s;
      rates_.push_back(std::abs(rate.mean / seen - 1));
      if (rate.ci) {
        covered_.push_back(std::abs(rate.mean - seen) <= *rate.ci ? 1 : 0);
      }
    }
    powers_.push_back(std::abs(prediction.outcome.power_w.mean / trial.power_w - 1));
    if (prediction.core_mhz && trial.observations.core_mhz) {
      clocks_.push_back(std::abs(*prediction.core_mhz / *trial.observations.core_mhz - 1));
    }
  }

  void print(std::string_view title) const {
    const auto mean = [](const std::vector<double>& errors) {
      return errors.empty() ? "-" : fmt::format("{:.1f}%", 100 * estimate(errors).mean);
    };
    if (!rates_.empty()) {
      fmt::print("{:44} {:6} {:6.1f}% {:>7} {:>7} {:>7} {:>7}\n", title, powers_.size(),
                 100 * median(rates_), mean(rates_), mean(powers_), mean(clocks_), mean(covered_));
    }
  }

 private:
  std::vector<double> rates_;
  std::vector<double> covered_;
  std::vector<double> powers_;
  std::vector<double> clocks_;
};

template <typename Keep>
Trials where(const Trials& trials, Keep keep) {
  Trials kept;
  std::ranges::copy_if(trials, std::back_inserter(kept), keep);
  return kept;
}

bool solo(const Trial& trial) { return trial.results.size() == 1; }

/// Each member as it ran alone on its SMs, with the base power paid once and the limit held.
Prediction from_solo_curves(const Model& model, const Configuration& configuration) {
  const Card& card = model.card();
  Prediction guess{.outcome = {.power_w = {card.base_w}}};
  for (const Member& member : configuration.members) {
    const Outcome alone = model.predict({.members = {member}}).outcome;
    guess.outcome.rates_per_s.push_back({alone.rates_per_s.front().mean});
    guess.outcome.power_w.mean += alone.power_w.mean - card.base_w;
  }
  guess.outcome.power_w.mean = std::min(guess.outcome.power_w.mean, card.limit_w);
  return guess;
}

Trials without(Trials trials, bool counters, bool declared) {
  for (Trial& trial : trials) {
    trial.counters = counters ? Counters{} : trial.counters;
    for (MemberResult& result : trial.results) {
      result.dram_bytes = declared ? std::nullopt : result.dram_bytes;
      result.flops = declared ? std::nullopt : result.flops;
    }
  }
  return trials;
}

/// As a table with only the required columns and `sms` gives them.
Trials bare(Trials trials) {
  for (Trial& trial : trials = without(std::move(trials), true, true)) {
    trial.observations = {};
    trial.environment = {};
  }
  return trials;
}

void leave_each_out(const Trials& trials) {
  const Trials solos = where(trials, solo);
  std::map<std::string, Errors> rows;
  for (const Physics all(solos); const Profile& profile : all.profiles()) {
    const auto has_it = [&](const Trial& trial) {
      return !solo(trial) && trial.configuration.find(profile.workload).has_value();
    };
    const Trials others = where(trials, std::not_fn(has_it));
    const Constants constants = fit_constants(Physics(others), kUnfitted);
    const Model plain(solos, constants);
    const Model taught(others, constants);
    const Model no_counters(without(solos, true, false), constants);
    const Model rates_only(without(solos, true, true), constants);
    const Model no_clocks(bare(solos), constants);
    for (const Trial& trial : where(trials, has_it)) {
      const Configuration& group = trial.configuration;
      const bool green = partitions(group.mechanism);
      const std::string kind = green ? "green: " : "streams: ";
      rows[kind + "from solo trials"].add(trial, plain.predict(group));
      rows[kind + "partners' group trials too"].add(trial, taught.predict(group));
      if (green) {
        rows[kind + "solo curves, no model"].add(trial, from_solo_curves(plain, group));
        rows[kind + "no counters"].add(trial, no_counters.predict(group));
        rows[kind + "no counters or declared bytes"].add(trial, rates_only.predict(group));
        rows[kind + "SMs, rates and power only"].add(trial, no_clocks.predict(group));
        rows[fmt::format("green: from solo trials, groups of {}", group.members.size())].add(
            trial, plain.predict(group));
        rows["without " + profile.workload].add(trial, plain.predict(group));
      }
    }
  }
  for (const auto& [title, errors] : rows) {
    errors.print(title);
  }
}

/// Errors on one half of the green trials, as ever more of the other half is known.
void learning_curve(const Trials& trials) {
  Trials groups = where(trials, [](const Trial& trial) {
    return !solo(trial) && partitions(trial.configuration.mechanism);
  });
  std::ranges::shuffle(groups, std::mt19937(1));
  const auto half = static_cast<std::ptrdiff_t>(groups.size() / 2);
  for (const std::ptrdiff_t count : {std::ptrdiff_t{0}, half / 16, half / 4, half}) {
    Trials known = where(trials, solo);
    known.insert(known.end(), groups.begin(), groups.begin() + count);
    const Model model(known);
    Errors errors;
    std::for_each(groups.begin() + half, groups.end(), [&](const Trial& trial) {
      errors.add(trial, model.predict(trial.configuration));
    });
    errors.print(fmt::format("green: after {} group trials", count));
  }
}

void report(const Trials& recording) {
  const Trials trials = select_trials(recording, {}).trials;
  fmt::print("{:44} {:>6} {:>7} {:>7} {:>7} {:>7} {:>7}\n", "Errors of predictions", "trials",
             "median", "mean", "power", "clock", "in 95%");
  fmt::print("\nEach workload's groups, with constants fitted without any of them:\n");
  leave_each_out(trials);
  fmt::print("\nHeld-out trials, with the built-in constants:\n");
  learning_curve(trials);
  fmt::print("\nConstants fitted to all trials:\n");
  const Constants fitted = fit_constants(Physics(trials), kUnfitted);
  for (const auto& [name, value] : kConstants) {
    fmt::print("{:20} {:.3g}\n", name, fitted.*value);
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::on_recording(argc, argv, report); }
