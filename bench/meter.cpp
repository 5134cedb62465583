// How well energy per unit of work repeats, and how much metering slows a workload.
// Usage: meter_bench [WORKLOAD...]

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "exec/rates.hpp"
#include "exec/team.hpp"
#include "harness.hpp"

namespace {

using namespace cowatt;

constexpr int kRounds = 4;
constexpr int kOverheadRounds = 2;

struct Samples {
  std::vector<double> joules;
  std::vector<double> metered_rates;
  std::vector<double> quiet_rates;
  double longest_s = 0;
};

/// The rate over the same stretch as in a trial, with no sensor read.
double quiet_rate(Rig& rig, const std::string& name, const WindowRules& rules) {
  Clock& clock = rig.gpu().clock();
  Team team(rig, alone(rig.info(), name));
  team.start();
  const double from_s = clock.now_s() + rules.warmup_s;
  const std::vector<double> edges_s{from_s, from_s + rules.least_s};
  clock.sleep_until_s(edges_s.back());
  team.finish();
  return rate_between(team.lane(0).milestones(), edges_s).mean;
}

void report(Rig& rig) {
  const WindowRules rules = kThoroughWindow;
  Clock& clock = rig.gpu().clock();
  std::vector<std::string> order = rig.names();
  std::map<std::string, Samples> samples;
  std::mt19937 random(1);
  warm_up(rig, alone(rig.info(), order.front()), 5);
  for (int round = 0; round < kRounds; ++round) {
    std::ranges::shuffle(order, random);
    for (const std::string& name : order) {
      Samples& own = samples[name];
      // The quiet run comes before its metered partner in one round, and after it in the next.
      const bool paired = round < kOverheadRounds;
      if (paired && round % 2 == 0) {
        own.quiet_rates.push_back(quiet_rate(rig, name, rules));
      }
      const double began_s = clock.now_s();
      const Trial trial = bench::solo_trial(rig, name, rules);
      own.longest_s = std::max(own.longest_s, clock.now_s() - began_s);
      own.joules.push_back(trial.power_w / trial.results.front().rate_per_s);
      if (paired) {
        own.metered_rates.push_back(trial.results.front().rate_per_s);
      }
      if (paired && round % 2 == 1) {
        own.quiet_rates.push_back(quiet_rate(rig, name, rules));
      }
    }
  }

  fmt::print("{} shuffled trials of each. Deviations are from their mean.\n", kRounds);
  fmt::print("{:14} {:>10} {:>9} {:>9} {:>13} {:>9}\n", "workload", "J per unit", "standard",
             "largest", "longest trial", "slowed by");
  std::vector<double> slowdowns;
  for (const std::string& name : rig.names()) {
    const Samples& own = samples[name];
    const double mean = estimate(own.joules).mean;
    double squares = 0;
    double largest = 0;
    for (const double joules : own.joules) {
      squares += std::pow(joules / mean - 1, 2);
      largest = std::max(largest, std::abs(joules / mean - 1));
    }
    slowdowns.push_back(estimate(own.quiet_rates).mean / estimate(own.metered_rates).mean - 1);
    fmt::print("{:14} {:10.5f} {:8.2f}% {:8.2f}% {:11.2f} s {:8.2f}%\n", name, mean,
               100 * std::sqrt(squares / (kRounds - 1)), 100 * largest, own.longest_s,
               100 * slowdowns.back());
  }
  const Estimate slowdown = estimate(slowdowns);
  if (slowdown.ci) {
    fmt::print("Metering slows the workloads by {:.3f}% +- {:.3f}% on average.\n",
               100 * slowdown.mean, 100 * *slowdown.ci);
  }
}

}  // namespace

int main(int argc, char** argv) { return bench::run(argc, argv, report); }
