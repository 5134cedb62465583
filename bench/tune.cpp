// How near the search of `cowatt tune` comes to the optimum of recorded sweeps, with five settings.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "guarded.hpp"
#include "store/trial_table.hpp"
#include "tune/replay.hpp"

namespace cowatt::tune {
namespace {

constexpr std::size_t kBudget = 5;

struct Family {
  std::string name;
  /// The start of its file's name.
  std::string gpu;
  std::vector<Sweep> sweeps;
};

double energy_of(const Reading& reading) { return reading.power_w / reading.rates_per_s[0]; }

/// Stages and batch sizes of one model or data set are near-duplicates.
std::string kin_of(const Sweep& sweep) {
  const std::string& name = sweep.configuration.members[0].workload;
  return name.substr(0, name.find('/'));
}

struct Trouble {
  std::optional<double> max_slowdown;
  /// The power of the reading that comes at this turn is halved.
  std::optional<std::size_t> dropout_at;
};

Setting choose(const Family& family, const Sweep& sweep, bool prior, const Constants& constants,
               const Trouble& trouble = {}) {
  SearchOptions options{.budget = kBudget, .constants = constants};
  for (const Sweep& other : family.sweeps) {
    if (prior && kin_of(other) != kin_of(sweep)) {
      options.prior.push_back(other.readings);
    }
  }
  const Aim aim{.goal = {.max_slowdown = {.all = trouble.max_slowdown}}, .workloads = {"any"}};
  std::size_t turn = 0;
  const Tuning tuning = search(sweep.settings(), aim, options, [&](const Setting& setting) {
    Reading reading = sweep.at(setting);
    reading.power_w /= turn++ == trouble.dropout_at ? 2 : 1;
    return reading;
  });
  return tuning.readings[*tuning.best].setting;
}

/// Through the settings in the order of memory clock, then core clock or limit.
Setting best_of_evenly_spaced(const Sweep& sweep) {
  std::vector<Reading> all = sweep.readings;
  std::ranges::sort(all, {},
                    [](const Reading& one) { return std::pair(one.setting.mem_mhz, one.setting); });
  std::vector<Reading> tried;
  tried.reserve(kBudget);
  for (std::size_t i = 0; i < kBudget; ++i) {
    tried.push_back(all[(i * (all.size() - 1) + (kBudget - 1) / 2) / (kBudget - 1)]);
  }
  return std::ranges::min(tried, {}, energy_of).setting;
}

double slowdown_of(const Sweep& sweep, const Reading& reading) {
  return sweep.at(baseline_of(sweep.settings())).rates_per_s[0] / reading.rates_per_s[0];
}

/// Energy above the least that keeps `max_slowdown`, in percent.
double excess_pct(const Sweep& sweep, const Setting& chosen, double max_slowdown = INFINITY) {
  double least = INFINITY;
  for (const Reading& reading : sweep.readings) {
    if (slowdown_of(sweep, reading) <= max_slowdown) {
      least = std::min(least, energy_of(reading));
    }
  }
  return 100 * (energy_of(sweep.at(chosen)) / least - 1);
}

struct Figures {
  double mean = 0;
  double p95 = 0;

  [[nodiscard]] std::string text() const { return fmt::format("{:.1f} / {:.1f}%", mean, p95); }
};

template <typename Excess>
Figures over(const Family& family, Excess excess) {
  std::vector<double> values(family.sweeps.size());
  std::ranges::transform(family.sweeps, values.begin(), excess);
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  return {std::accumulate(values.begin(), values.end(), 0.0) / count,
          values[static_cast<std::size_t>(std::ceil(0.95 * count)) - 1]};
}

Figures searched(const Family& family, bool prior, const Constants& constants) {
  return over(family, [&](const Sweep& sweep) {
    return excess_pct(sweep, choose(family, sweep, prior, constants));
  });
}

std::string text_of(const Constants& constants) {
  return fmt::format("{}, {}, {}", constants.spread, constants.reach, constants.noise);
}

void print_left_out(const std::vector<Family>& families) {
  struct Candidate {
    Constants constants;
    /// By family: with no prior, and with one.
    std::vector<std::pair<Figures, Figures>> figures;
  };
  std::vector<Candidate> candidates;
  for (const double spread : {0.025, 0.05, 0.1}) {
    for (const double reach : {0.15, 0.3, 0.6}) {
      for (const double noise : {0.003, 0.01}) {
        Candidate& candidate = candidates.emplace_back(Candidate{{spread, reach, noise}});
        for (const Family& family : families) {
          candidate.figures.emplace_back(searched(family, false, candidate.constants),
                                         searched(family, true, candidate.constants));
        }
      }
    }
  }
  const auto best_without = [&](const std::string& gpu) {
    return std::ranges::min(candidates, {}, [&](const Candidate& candidate) {
      double sum = 0;
      for (std::size_t i = 0; i < families.size(); ++i) {
        const auto& [alone, guided] = candidate.figures[i];
        sum += families[i].gpu == gpu ? 0 : alone.mean + guided.mean;
      }
      return sum;
    });
  };
  fmt::print(
      "With constants chosen on the other GPUs:\n\n"
      "| Family | Workloads | Best of five evenly spaced | Search | With other workloads' rows | "
      "Spread, reach, noise |\n|---|---|---|---|---|---|\n");
  for (std::size_t i = 0; i < families.size(); ++i) {
    const Family& family = families[i];
    const Candidate chosen = best_without(family.gpu);
    const Figures even = over(
        family, [](const Sweep& sweep) { return excess_pct(sweep, best_of_evenly_spaced(sweep)); });
    fmt::print("| {} | {} | {} | {} | {} | {} |\n", family.name, family.sweeps.size(), even.text(),
               chosen.figures[i].first.text(), chosen.figures[i].second.text(),
               text_of(chosen.constants));
  }
  fmt::print("\nBest on all GPUs: {}. Built in: {}.\n", text_of(best_without("").constants),
             text_of({}));
}

void print_built_in(const std::vector<Family>& families) {
  fmt::print(
      "\nWith the built-in constants:\n\n| Family | Search | With other workloads' rows | One "
      "power "
      "reading halved | Slowdown within 1.1 | Limits broken |\n|---|---|---|---|---|---|\n");
  for (const Family& family : families) {
    std::size_t turn = 0;
    const Figures halved = over(family, [&](const Sweep& sweep) {
      return excess_pct(sweep, choose(family, sweep, false, {}, {.dropout_at = turn++ % kBudget}));
    });
    const Figures limited = over(family, [&](const Sweep& sweep) {
      return excess_pct(sweep, choose(family, sweep, false, {}, {.max_slowdown = 1.1}), 1.1);
    });
    int runs = 0;
    int broken = 0;
    for (const Sweep& sweep : family.sweeps) {
      for (const double limit : {1.0, 1.02, 1.05, 1.1, 1.25}) {
        for (const bool prior : {false, true}) {
          const Setting chosen = choose(family, sweep, prior, {}, {.max_slowdown = limit});
          ++runs;
          broken += slowdown_of(sweep, sweep.at(chosen)) > limit ? 1 : 0;
        }
      }
    }
    fmt::print("| {} | {} | {} | {} | {} | {} of {} |\n", family.name,
               searched(family, false, {}).text(), searched(family, true, {}).text(), halved.text(),
               limited.text(), broken, runs);
  }
}

void run(std::span<char*> files) {
  if (files.empty()) {
    throw Error(Fault::input, "no sweeps given",
                "name trial tables of lone workloads, each called GPU-ANYTHING.csv");
  }
  std::vector<Family> families;
  for (const std::filesystem::path file : files) {
    const std::string name = file.stem().string();
    families.push_back({name, name.substr(0, name.find('-')), sweeps_in(read_sweep_table(file))});
  }
  fmt::print("Energy above the optimum, mean / 95th percentile, replayed from measurements.\n\n");
  print_left_out(families);
  print_built_in(families);
}

}  // namespace
}  // namespace cowatt::tune

int main(int argc, char** argv) {
  return cowatt::bench::guarded([&] { cowatt::tune::run({argv + 1, argv + argc}); });
}
