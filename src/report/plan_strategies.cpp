#include "report/plan_strategies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/plan_json.hpp"
#include "report/plan_predictions.hpp"
#include "report/table.hpp"

namespace cowatt {
namespace {

using Json = nlohmann::ordered_json;

std::size_t rank(const Plan& plan, std::span<const Attempt> attempts,
                 double (Plan::*total)() const) {
  constexpr double kTie = 1e-5;
  return 1 + std::ranges::count_if(attempts, [&](const Attempt& other) {
           return other.solution && (other.solution->plan.*total)() < (plan.*total)() * (1 - kTie);
         });
}

}  // namespace

std::string attempts_table(std::span<const Attempt> attempts, const References& references) {
  constexpr auto kRight = TextTable::Align::right;
  std::multimap<std::size_t, std::vector<std::string>> rows;
  std::string missing;
  for (const auto& [strategy, solution, highest_throughput] : attempts) {
    if (!solution) {
      missing += fmt::format("{} misses --min-throughput: it reaches {:.3f}×.\n", strategy,
                             std::floor(1000 * highest_throughput) / 1000);
      continue;
    }
    const Plan& plan = solution->plan;
    const Comparison comparison = compare(totals_of(plan), totals_of(solution->baseline));
    const std::size_t energy_rank = rank(plan, attempts, &Plan::energy_j);
    rows.emplace(
        energy_rank,
        std::vector{std::string(strategy), fmt::format("{:.3f}×", comparison.energy_ratio),
                    std::to_string(energy_rank), fmt::format("{:.3f}×", comparison.throughput),
                    std::to_string(rank(plan, attempts, &Plan::time_s)),
                    fmt::format("{:.3f}×", comparison.edp_ratio),
                    fmt::format("{:.2f}", latency_of(plan, references)),
                    std::to_string(plan.phases.size()),
                    fmt::format("{:.0f}%", 100 * predictions_in(plan).time_fraction)});
  }
  TextTable table({{"Strategy"},
                   {"Energy", kRight},
                   {"Rank", kRight},
                   {"Throughput", kRight},
                   {"Rank", kRight},
                   {"EDP", kRight},
                   {"Latency", kRight},
                   {"Phases", kRight},
                   {"Time never tried", kRight}});
  for (auto& [energy_rank, row] : rows) {
    table.add_row(std::move(row));
  }
  return table.text() + missing;
}

Json attempts_json(std::span<const Attempt> attempts, const References& references,
                   std::optional<double> idle_power_w) {
  Json all = Json::array();
  for (const auto& [strategy, solution, highest_throughput] : attempts) {
    Json json{
        {"strategy", strategy},
        {"goal_met", solution.has_value()},
        {"highest_throughput", solution ? Json() : Json(highest_throughput)},
        {"energy_rank", solution ? Json(rank(solution->plan, attempts, &Plan::energy_j)) : Json()},
        {"throughput_rank",
         solution ? Json(rank(solution->plan, attempts, &Plan::time_s)) : Json()}};
    const Json plan = solution
                          ? plan_json(solution->plan, solution->baseline, references, idle_power_w)
                          : Json::object();
    for (const char* field : {"time_s", "energy_j", "origin", "metrics", "predictions", "phases"}) {
      json[field] = plan.value(field, Json());
    }
    all.push_back(std::move(json));
  }
  return all;
}

}  // namespace cowatt
