#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/text.hpp"
#include "core/text_file.hpp"
#include "report/placement_figures.hpp"
#include "report/placement_report.hpp"

namespace cowatt {
namespace {

using namespace placement_figures;
using placement::bytes_text;
using placement::Problem;
using placement::Simulation;
using placement::Solution;

std::string headline(const Problem& problem, const Solution& solution) {
  const double step_s = solution.simulation.step_s;
  if (problem.fits() && solution.simulation.bytes_moved == 0) {
    return fmt::format("The step fits in {} as it is, and takes {}.\n",
                       bytes_text(problem.machine.capacity_bytes), time_text(step_s));
  }
  return fmt::format(
      "With {}, a step takes {} in {}: {} more than with all the memory it wants.\n"
      "No plan can take less than {}, so this one is within {} of the best.\n",
      solution.solver, time_text(step_s), bytes_text(problem.machine.capacity_bytes),
      percent(step_s - problem.compute_s, problem.compute_s), time_text(solution.lower_bound_s),
      percent(solution.gap()));
}

std::string solvers_table(const PlacementReport& report) {
  TextTable table({{"Solver"},
                   {"Step", kRight},
                   {"Against this", kRight},
                   {"Moved", kRight},
                   {"Hit rate", kRight},
                   {"Ready", kRight},
                   {"Peak", kRight},
                   {"Energy", kRight}});
  const auto add = [&](const Solution& solution) {
    const Simulation& step = solution.simulation;
    table.add_row({std::string(solution.solver), time_text(step.step_s),
                   ratio(step.step_s, report.solution.simulation.step_s),
                   bytes_text(step.bytes_moved), percent(step.hit_rate), percent(step.ready_rate),
                   bytes_text(step.peak_bytes), fmt::format("{:.5g} J", step.energy_j)});
  };
  add(report.solution);
  std::ranges::for_each(report.baselines, add);
  return table.text();
}

std::string tiers_table(const Problem& problem, const Simulation& step) {
  TextTable table({{"Tier"},
                   {"Link in", kRight},
                   {"Holds", kRight},
                   {"Of", kRight},
                   {"Out", kRight},
                   {"Busy", kRight},
                   {"In", kRight},
                   {"Busy", kRight},
                   {"Hit rate", kRight}});
  for (std::size_t t = 0; t < problem.tiers(); ++t) {
    const placement::Tier& tier = problem.machine.tiers[t];
    const placement::TierUse& use = step.tiers[t];
    table.add_row({tier.name, speed_text(tier.in.bytes_per_s), bytes_text(use.peak_bytes),
                   bytes_text(tier.capacity_bytes), bytes_text(use.out_bytes),
                   percent(use.out_busy_s, step.step_s), bytes_text(use.in_bytes),
                   percent(use.in_busy_s, step.step_s), percent(use.hit_rate)});
  }
  return table.text();
}

std::string stalls_line(const Simulation& step) {
  constexpr std::array<std::string_view, 4> kReasons{"waiting for tensors", "waiting for room",
                                                     "recomputing", "finishing the last copies"};
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kReasons.size(); ++i) {
    if (step.stall_s.at(i) > 0) {
      parts.push_back(fmt::format("{} {}", time_text(step.stall_s.at(i)), kReasons.at(i)));
    }
  }
  return fmt::format("Stalls: {}\n", parts.empty() ? "none" : join(parts, ", "));
}

/// The step in columns of equal time, each as a bar from 0 to 1.
class Strip {
 public:
  static constexpr std::size_t kColumns = 64;

  explicit Strip(double step_s) : width_s_(step_s / kColumns) {}

  /// Adds `height` for the time from `start_s` to `end_s`.
  void add(double start_s, double end_s, double height) {
    for (auto i = static_cast<std::size_t>(start_s / width_s_); i < kColumns; ++i) {
      const double from_s = static_cast<double>(i) * width_s_;
      if (from_s >= end_s) {
        break;
      }
      means_.at(i) +=
          height * (std::min(end_s, from_s + width_s_) - std::max(start_s, from_s)) / width_s_;
    }
  }

  [[nodiscard]] std::string text() const {
    constexpr std::array<std::string_view, 9> kBars{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::string bars = "|";
    for (const double mean : means_) {
      bars += kBars.at(static_cast<std::size_t>(std::clamp(std::ceil(8 * mean - 0.05), 0.0, 8.0)));
    }
    return bars + '|';
  }

 private:
  double width_s_;
  std::array<double, kColumns> means_{};
};

std::string timeline(const Problem& problem, const Simulation& step) {
  if (!std::isnormal(step.step_s / Strip::kColumns) || problem.machine.capacity_bytes == 0) {
    return "";
  }
  TextTable table({{"Over the step"}, {fmt::format("0 to {}", time_text(step.step_s))}});
  Strip memory(step.step_s);
  for (std::size_t i = 0; i < step.memory.size(); ++i) {
    memory.add(step.memory[i].time_s,
               i + 1 < step.memory.size() ? step.memory[i + 1].time_s : step.step_s,
               static_cast<double>(step.memory[i].bytes) /
                   static_cast<double>(problem.machine.capacity_bytes));
  }
  table.add_row({"memory in use", memory.text()});
  std::vector<Strip> links(2 * problem.tiers(), Strip(step.step_s));
  for (const placement::Transfer& transfer : step.transfers) {
    links[2 * transfer.tier + static_cast<std::size_t>(transfer.direction)].add(transfer.start_s,
                                                                                transfer.end_s, 1);
  }
  for (std::size_t t = 0; t < problem.tiers(); ++t) {
    table.add_row({"to " + problem.machine.tiers[t].name, links[2 * t].text()});
    table.add_row({"from " + problem.machine.tiers[t].name, links[2 * t + 1].text()});
  }
  Strip stalls(step.step_s);
  for (const placement::Stall& stall : step.stalls) {
    stalls.add(stall.start_s, stall.end_s, 1);
  }
  table.add_row({"stalled", stalls.text()});
  return '\n' + table.text();
}

std::string decisions_table(const Problem& problem, const placement::Plan& plan) {
  std::vector<std::pair<std::int64_t, std::size_t>> largest_first;
  for (std::size_t g = 0; g < plan.size(); ++g) {
    if (!plan[g].stays()) {
      largest_first.emplace_back(-problem.gaps[g].bytes, g);
    }
  }
  if (largest_first.empty()) {
    return "";
  }
  std::sort(largest_first.begin(), largest_first.end());
  const std::size_t count = problem.kernels();
  TextTable table({{"Tensor"},
                   {"Size", kRight},
                   {"Goes"},
                   {"Leaves at", kRight},
                   {"Returns at", kRight},
                   {"For kernel"}});
  for (const auto& [size, g] :
       std::span(largest_first).first(std::min(kMostRows, largest_first.size()))) {
    const placement::Gap& gap = problem.gaps[g];
    const placement::Decision& decision = plan[g];
    table.add_row({excerpt(problem.trace.tensors[gap.tensor].id), bytes_text(gap.bytes),
                   decision.moves() ? "to " + problem.machine.tiers[decision.tier].name +
                                          (decision.clean ? ", clean" : "")
                                    : "recomputed",
                   std::to_string((decision.moves() ? decision.evict_at : gap.first) % count),
                   std::to_string((decision.moves() ? decision.prefetch_at : gap.next) % count),
                   fmt::format("{} {}", gap.next % count,
                               excerpt(problem.trace.kernels[gap.next % count].name))});
  }
  return fmt::format("\nThe largest of {} (--json --detail lists all):\n{}",
                     count_of(largest_first.size(), "eviction"), table.text());
}

std::string l2_lines(const Trace& trace, const placement::L2Plan& plan) {
  if (plan.windows.empty()) {
    return fmt::format("\nL2 (predicted): set nothing aside. It serves {} of the bytes read.\n",
                       percent(plan.hit_bytes, plan.read_bytes));
  }
  TextTable table({{"Tensor"}, {"Persisting", kRight}, {"Hit ratio", kRight}});
  for (const placement::L2Window& window :
       std::span(plan.windows).first(std::min(kMostRows, plan.windows.size()))) {
    table.add_row({excerpt(trace.tensors[window.tensor].id), bytes_text(window.persisting_bytes),
                   fmt::format("{:.3g}", window.hit_ratio)});
  }
  return fmt::format(
      "\nL2 (predicted): set {} aside for {}. It then serves {} of the bytes read, not {}.\n{}",
      bytes_text(plan.set_aside_bytes), count_of(plan.windows.size(), "tensor"),
      percent(plan.hit_bytes, plan.read_bytes), percent(plan.plain_hit_bytes, plan.read_bytes),
      table.text());
}

std::string mip_line(const std::optional<placement::MipStatus>& mip) {
  if (!mip) {
    return "";
  }
  return !mip->gap
             ? "Cbc found no solution within its limits; the plan and the bound are lagrange's.\n"
             : fmt::format("Cbc {}, with a gap of {} in its own model.\n",
                           mip->finished ? "finished" : "ran out of time", percent(*mip->gap));
}

}  // namespace

std::string placement_text(const PlacementReport& report) {
  const Problem& problem = report.problem;
  const Simulation& step = report.solution.simulation;
  std::string text = headline(problem, report.solution) + mip_line(report.solution.mip);
  text += "These figures are simulated; the plan has not been run.\n\n";
  text += trace_lines(report.source, problem.trace) + stalls_line(step);
  if (!problem.parked.empty()) {
    text +=
        fmt::format("Parked: {} that no kernel uses\n", count_of(problem.parked.size(), "tensor"));
  }
  text += '\n' + solvers_table(report) + '\n' + tiers_table(problem, step);
  text += timeline(problem, step) + decisions_table(problem, report.solution.plan);
  if (report.l2) {
    text += l2_lines(problem.trace, *report.l2);
  }
  return text +
         fmt::format(
             "\nOf the bytes that kernels use, the hit rate is the share that had not left the "
             "GPU (for a tier:\nthat came from it), and ready the share that was there in time. "
             "Energy assumes {:g} W busy, {:g} W idle.\n",
             problem.machine.busy_w, problem.machine.idle_w);
}

}  // namespace cowatt
