// How fast and how well the strategies plan. Needs no GPU.
// Usage: planning_bench search TRIALS.csv LARGEST_GROUP
//        planning_bench scale TRIALS.csv WORKLOADS [STRATEGY [OBJECTIVE [LARGEST_GROUP]]]
//        planning_bench pairs        (reads Gavel's and MISO's files in $COWATT_DATA/pairs)

#include <fmt/core.h>
#include <sys/resource.h>

#include <chrono>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <stdexcept>

#include "core/linear_program.hpp"
#include "core/table_reader.hpp"
#include "plan/knowledge.hpp"
#include "plan/trial_selection.hpp"
#include "store/trial_table.hpp"

namespace {

using namespace cowatt;
using test::Knowledge;
using Trials = std::vector<Trial>;

/// With all the splits that an H200 offers, of which trials show only some.
GpuInfo gpu_of(const Knowledge& knowledge) {
  GpuInfo gpu = knowledge.model.card().gpu;
  if (gpu.name.ends_with("H200")) {
    gpu.sms = {.total = 132, .groups = 15, .group_sms = 8};
  }
  return gpu;
}

class Stopwatch {
 public:
  [[nodiscard]] double wall_s() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - wall_).count();
  }
  [[nodiscard]] double cpu_s() const {
    return static_cast<double>(std::clock() - cpu_) / CLOCKS_PER_SEC;
  }

 private:
  std::chrono::steady_clock::time_point wall_ = std::chrono::steady_clock::now();
  std::clock_t cpu_ = std::clock();
};

Trials solos_of(Trials trials) {
  std::erase_if(trials, [](const Trial& trial) { return trial.results.size() > 1; });
  return trials;
}

/// `optimal` against the linear program over every configuration.
void search(const Trials& recording, int largest) {
  const std::vector<std::pair<std::string, Goal>> goals{
      {"energy", {}},
      {"throughput", {.objective = Objective::throughput}},
      {"edp", {.objective = Objective::edp}},
      {"latency", {.objective = Objective::latency}},
      {"energy, slowdown 2", {.max_slowdown = {.all = 2}}}};
  fmt::print("{:12} {:>5} {:20} {:>8} {:>8} {:>8}\n", "Known", "Group", "Goal", "Columns", "Loss",
             "CPU ms");
  for (const bool all : {false, true}) {
    const Knowledge knowledge(all ? recording : solos_of(recording));
    const GpuInfo gpu = gpu_of(knowledge);
    const std::vector<Outcome> everything = knowledge.everything(gpu, largest);
    for (const auto& [title, goal] : goals) {
      if (largest == 4 &&
          (goal.objective == Objective::edp || goal.objective == Objective::latency)) {
        continue;  // Each would solve many programs of nearly a million columns.
      }
      const Stopwatch watch;
      const Plan found =
          knowledge.plan("optimal", goal, {.gpu = gpu, .largest_group = largest}).plan;
      const double cpu_s = watch.cpu_s();
      const Plan best = best_plan(everything, knowledge.references, goal).plan;
      const double loss = test::cost_of(found, knowledge.references, goal.objective) /
                          test::cost_of(best, knowledge.references, goal.objective);
      fmt::print("{:12} {:5} {:20} {:8} {:7.2f}% {:8.0f}\n", all ? "all trials" : "solo trials",
                 largest, title, everything.size(), 100 * (loss - 1), 1e3 * cpu_s);
    }
  }
}

/// A solo trial of a workload that spends `part` of its time like `b` and the rest like `a`.
Trial blend(Trial a, const Trial& b, double part) {
  const auto mix = [&](std::optional<double>& x, const std::optional<double>& y) {
    x = x && y ? std::optional(std::lerp(*x, *y, part)) : std::nullopt;
  };
  a.power_w = std::lerp(a.power_w, b.power_w, part);
  mix(a.observations.core_mhz, b.observations.core_mhz);
  for (const auto counter : {&Counters::sm_pct, &Counters::occupancy_pct, &Counters::dram_pct,
                             &Counters::tensor_pct, &Counters::fp32_pct, &Counters::fp64_pct}) {
    mix(a.counters.*counter, b.counters.*counter);
  }
  return a;
}

/// Solo trials of workloads whose iterations are each a random mix of two recorded ones.
Trials synthesise(const Trials& recording, int count, Goal& goal) {
  const Trials solos = solos_of(recording);
  const References references = find_references(average_repeats(solos));
  const std::vector<std::string> names = workloads_of(references);
  std::map<std::string, std::map<int, const Trial*>> curves;
  for (const Trial& trial : solos) {
    const Member& member = trial.configuration.members[0];
    curves[member.workload][member.sms] = &trial;
  }
  const auto slowdown = [&](const Trial& trial) {
    return references.at(trial.configuration.members[0].workload).rates_per_s[0].mean /
           trial.results[0].rate_per_s;
  };
  std::mt19937_64 random(1);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  Trials trials;
  for (int i = 0; i < count; ++i) {
    const std::string name = fmt::format("w{:04}", i);
    const auto& first = curves.at(names[random() % names.size()]);
    const auto& second = curves.at(names[random() % names.size()]);
    const double part = 0.5 * uniform();
    const double rate_per_s = std::pow(10, 2 + 2 * uniform());
    goal.work_s.named[name] = 0.5 + 1.5 * uniform();
    for (const auto& [sms, a] : first) {
      if (const auto b = second.find(sms); b != second.end()) {
        const double time = std::lerp(slowdown(*a), slowdown(*b->second), part);
        Trial trial = blend(*a, *b->second, part * slowdown(*b->second) / time);
        trial.configuration.members[0].workload = name;
        trial.results = {{.rate_per_s = rate_per_s / time}};
        trial.origin = Origin::simulated;
        trials.push_back(std::move(trial));
      }
    }
  }
  return trials;
}

void scale(const Trials& recording, std::span<const std::string> arguments) {
  Goal goal{.objective = parse_objective(arguments.size() > 2 ? arguments[2] : "energy")};
  Scope scope{.largest_group = arguments.size() > 3 ? std::stoi(arguments[3]) : 3};
  const Trials trials = synthesise(recording, std::stoi(arguments[0]), goal);
  fmt::print("{:12} {:>8} {:>8} {:>15} {:>7} {:>11} {:>8}\n", "Strategy", "Wall s", "CPU s",
             "Peak MB so far", "Energy", "Throughput", "Latency");
  for (const Strategy& strategy : strategies()) {
    if (arguments.size() > 1 && arguments[1] != "all" && arguments[1] != strategy.name) {
      continue;
    }
    const Stopwatch watch;
    const Knowledge knowledge(trials);
    scope.gpu = gpu_of(knowledge);
    const Solution solution = knowledge.plan(strategy.name, goal, scope);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const Comparison comparison = compare(totals_of(solution.plan), totals_of(solution.baseline));
    fmt::print("{:12} {:8.2f} {:8.2f} {:15} {:7.4f} {:11.4f} {:8.2f}\n", strategy.name,
               watch.wall_s(), watch.cpu_s(), usage.ru_maxrss / 1024, comparison.energy_ratio,
               comparison.throughput, latency_of(solution.plan, knowledge.references));
  }
}

/// The single-GPU jobs of one card. The table has no power, so 1 W stands in and is never shown.
std::vector<Outcome> gavel_outcomes(const std::string& gpu, const nlohmann::json& jobs) {
  const auto single = [](const std::string& job) { return job.ends_with(", 1)"); };
  std::vector<Outcome> outcomes;
  for (const auto& [job, partners] : jobs.items()) {
    for (const auto& [partner, rates] : partners.items()) {
      if (single(job) && partner == "null" && rates > 0) {
        outcomes.push_back({{gpu, Mechanism::solo, {{job}}}, {{rates.get<double>()}}, {1}});
      } else if (single(job) && single(partner) && job < partner && rates[0] > 0 && rates[1] > 0) {
        outcomes.push_back({{gpu, Mechanism::timeslice, {{job}, {partner}}},
                            {{rates[0].get<double>()}, {rates[1].get<double>()}},
                            {1}});
      }
    }
  }
  return outcomes;
}

/// MISO timed each job alone on each MIG slice of an A100. Instances are isolated, so a pair on the
/// two that fill the card is taken to keep those times. As above, 1 W stands in for power.
std::vector<Outcome> miso_outcomes(const std::filesystem::path& file) {
  constexpr int kSliceSms = 14;
  const Table table(file, {.required = {"model", "batch", "mig_slice", "mean_step_s"},
                           .numbers = {"mean_step_s"}});
  std::map<std::string, std::map<int, double>> rates_per_s;
  std::vector<Outcome> outcomes;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto text = [&](const char* name) { return table.text(row, table.column(name).value()); };
    const std::string job = text("model") + ":" + text("batch");
    const int sms = kSliceSms * std::stoi(text("mig_slice"));
    const double rate = 1 / table.number(row, table.column("mean_step_s").value()).value();
    rates_per_s[job][sms] = rate;
    outcomes.push_back({{"a100", Mechanism::solo, {{job, sms}}}, {{rate}}, {1}});
  }
  for (const auto& [job, own] : rates_per_s) {
    for (const auto& [partner, other] : rates_per_s) {
      for (const int sms : {3 * kSliceSms, 4 * kSliceSms}) {
        const int rest = 7 * kSliceSms - sms;
        if (job < partner && own.contains(sms) && other.contains(rest)) {
          outcomes.push_back({{"a100", Mechanism::mig, {{job, sms}, {partner, rest}}},
                              {{own.at(sms)}, {other.at(rest)}},
                              {1}});
        }
      }
    }
  }
  return outcomes;
}

/// The shortest time of any matching, by an integer program that shares no code with the strategy.
double matching_by_cbc_s(std::span<const Outcome> outcomes, const References& references) {
  LinearProgram program;
  std::map<std::string, std::size_t> rows;
  for (const auto& [job, reference] : references) {
    rows[job] = program.add_constraint({.lower = 1, .upper = 1});
  }
  for (const Outcome& outcome : outcomes) {
    const std::vector<double> p = progress_of(outcome, references);
    const double most = std::ranges::max(p);
    const auto chosen = program.add_variable(
        {.cost = 1 / most + 1 - std::ranges::min(p) / most, .upper = 1, .integer = true});
    for (const Member& member : outcome.configuration.members) {
      program.add_term(rows.at(member.workload), chosen, 1);
    }
  }
  return program.minimize().objective;
}

/// Throws if `matching` and the integer program disagree.
void compare_strategies(std::span<const Outcome> outcomes) {
  const References references = find_references(outcomes);
  const auto jobs = static_cast<double>(references.size());
  const auto throughput = [&](std::string_view strategy, std::uint64_t seed) {
    return jobs / plan_with(strategy, Partition::searched, outcomes, references, nullptr,
                            {.objective = Objective::throughput}, {.seed = seed})
                      .plan.time_s();
  };
  constexpr int kSeeds = 100;
  double random = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    random += throughput("random", seed) / kSeeds;
  }
  std::set<std::vector<std::string>> groups;
  for (const Outcome& outcome : outcomes) {
    groups.insert(outcome.configuration.workloads());
  }
  const double matching = throughput("matching", 0);
  const double by_cbc = jobs / matching_by_cbc_s(outcomes, references);
  fmt::print(
      "{}: {} jobs, {} pairs; random {:.4f}, first-come {:.4f}, matching {:.4f} (by Cbc "
      "{:.4f}), optimal {:.4f}\n",
      outcomes.front().configuration.gpu, references.size(), groups.size() - references.size(),
      random, throughput("first-come", 0), matching, by_cbc, throughput("optimal", 0));
  if (std::abs(matching / by_cbc - 1) > 1e-4) {
    throw std::runtime_error("matching differs from the integer program");
  }
}

void pairs() {
  const char* data = std::getenv("COWATT_DATA");
  const auto folder = std::filesystem::path(data != nullptr ? data : "../shared/data") / "pairs";
  const auto present = [](const std::filesystem::path& file) {
    const bool found = std::filesystem::exists(file);
    if (!found) {
      fmt::print("Skipped: there is no {}\n", file.string());
    }
    return found;
  };
  if (const auto file = folder / "gavel-throughputs.json"; present(file)) {
    const auto table = nlohmann::json::parse(std::ifstream(file));
    fmt::print("Throughput against back-to-back, predicted from Gavel's measurements\n");
    for (const std::string gpu : {"k80", "p100", "v100"}) {
      compare_strategies(gavel_outcomes(gpu, table.at(gpu)));
    }
  }
  if (const auto file = folder / "miso-mig-step-times.csv"; present(file)) {
    fmt::print(
        "Throughput against back-to-back, predicted from MISO's times alone on MIG slices\n");
    compare_strategies(miso_outcomes(file));
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    const auto recording = [&] { return select_trials(read_trial_table(arguments[1]), {}).trials; };
    if (arguments.size() == 3 && arguments[0] == "search") {
      search(recording(), std::stoi(arguments[2]));
    } else if (arguments.size() >= 3 && arguments[0] == "scale") {
      scale(recording(), std::span(arguments).subspan(2));
    } else if (arguments.size() == 1 && arguments[0] == "pairs") {
      pairs();
    } else {
      std::cerr
          << "usage: planning_bench search TRIALS.csv LARGEST_GROUP\n"
             "       planning_bench scale TRIALS.csv WORKLOADS [STRATEGY [OBJECTIVE [GROUP]]]\n"
             "       planning_bench pairs\n";
      return 2;
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
