#include "advise/sweep_defects.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "core/statistics.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt {
namespace {

/// Fewer different rates may agree by chance, as whole seconds do.
constexpr std::size_t kFewestRates = 5;
constexpr double kDropout = 0.8;
constexpr std::size_t kNeighbours = 3;

/// The core clock, the memory clock and the power limit; 0 for a default.
using Setting = std::array<double, 3>;

struct Point {
  Setting setting{};
  double rate_per_s = 0;
  double power_w = 0;
  std::size_t trial = 0;
};

/// By GPU, workload and SMs, each sorted by setting.
using Curves = std::map<std::tuple<std::string, std::string, int>, std::vector<Point>>;

Setting setting_of(const Trial& trial) {
  const Configuration& asked = trial.configuration;
  if (asked.locked_core_mhz || asked.locked_mem_mhz || asked.power_limit_w) {
    return {1.0 * asked.locked_core_mhz.value_or(0), 1.0 * asked.locked_mem_mhz.value_or(0),
            1.0 * asked.power_limit_w.value_or(0)};
  }
  return {trial.observations.core_mhz.value_or(0), trial.observations.mem_mhz.value_or(0), 0};
}

Curves curves_of(std::span<const Trial> trials) {
  Curves curves;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const Trial& trial = trials[i];
    if (trial.status == Status::valid && trial.configuration.mechanism == Mechanism::solo) {
      const Member& member = trial.configuration.members.front();
      curves[{trial.configuration.gpu, member.workload, member.sms}].push_back(
          {setting_of(trial), trial.results.front().rate_per_s, trial.power_w, i});
    }
  }
  for (auto& [key, points] : curves) {
    std::ranges::sort(points, {},
                      [](const Point& point) { return std::tie(point.setting, point.trial); });
  }
  return curves;
}

/// Workloads that agree in power too are one workload under several names, and no defect.
void find_copied_rates(const Curves& curves, std::vector<SweepDefect>& defects) {
  std::map<std::vector<std::pair<Setting, double>>, std::vector<const Curves::value_type*>> alike;
  for (const auto& curve : curves) {
    std::vector<std::pair<Setting, double>> rates;
    std::set<double> different;
    for (const Point& point : curve.second) {
      rates.emplace_back(point.setting, point.rate_per_s);
      different.insert(point.rate_per_s);
    }
    if (different.size() >= kFewestRates) {
      alike[rates].push_back(&curve);
    }
  }
  for (const auto& [rates, group] : alike) {
    SweepDefect defect{.label = "its times are also another workload's"};
    const std::vector<Point>& first = group.front()->second;
    bool powers_differ = false;
    for (const auto* curve : group) {
      powers_differ = powers_differ || !std::ranges::equal(curve->second, first, {},
                                                           &Point::power_w, &Point::power_w);
      for (const Point& point : curve->second) {
        defect.trials.push_back(point.trial);
      }
    }
    if (powers_differ) {
      defect.description = fmt::format(
          "{} workloads, such as '{}' and '{}', have the very same time at each of {} settings, "
          "so one curve seems to have been copied",
          group.size(), excerpt(std::get<1>(group[0]->first)),
          excerpt(std::get<1>(group[1]->first)), rates.size());
      defects.push_back(std::move(defect));
    }
  }
}

double median_of(std::span<const Point> points, double Point::* field) {
  std::vector<double> values;
  for (const Point& point : points) {
    values.push_back(point.*field);
  }
  return median(values);
}

/// Power rises along `line`, so a point far below those before it is wrong, unless it also did
/// less work. The points after it must agree, lest those before it are the wrong ones.
bool is_dropout(std::span<const Point> line, std::size_t i) {
  const std::size_t count = std::min(i, kNeighbours);
  const auto before = line.subspan(i - count, count);
  const auto after = line.subspan(i + 1, std::min(line.size() - i - 1, kNeighbours));
  const auto is_far_below = [&](std::span<const Point> others, double Point::* field) {
    return line[i].*field < kDropout * median_of(others, field);
  };
  return !before.empty() && is_far_below(before, &Point::power_w) &&
         !is_far_below(before, &Point::rate_per_s) &&
         (after.empty() || is_far_below(after, &Point::power_w));
}

void find_dropouts(std::span<const Trial> trials, const Curves& curves,
                   std::vector<SweepDefect>& defects) {
  std::set<std::size_t> dropouts;
  for (const auto& [key, points] : curves) {
    for (std::size_t axis = 0; axis < Setting().size(); ++axis) {
      std::map<Setting, std::vector<Point>> lines;
      for (const Point& point : points) {
        Setting others = point.setting;
        if (std::exchange(others.at(axis), 0) > 0) {
          lines[others].push_back(point);
        }
      }
      for (const auto& [others, line] : lines) {
        for (std::size_t i = 0; i < line.size() && line[0].setting != line.back().setting; ++i) {
          if (is_dropout(line, i)) {
            dropouts.insert(line[i].trial);
          }
        }
      }
    }
  }
  if (!dropouts.empty()) {
    const Trial& first = trials[*dropouts.begin()];
    defects.push_back(
        {.description = fmt::format(
             "in {} the power is over {:.0f}% below that at the settings around it, as when a "
             "sensor drops out; the first is trial '{}', of '{}' at {:.1f} W",
             count_of(dropouts.size(), "trial"), 100 * (1 - kDropout), excerpt(first.id),
             excerpt(first.configuration.members.front().workload), first.power_w),
         .label = "its power is far below its neighbours'",
         .trials = {dropouts.begin(), dropouts.end()}});
  }
}

}  // namespace

std::vector<SweepDefect> find_sweep_defects(std::span<const Trial> trials) {
  const Curves curves = curves_of(trials);
  std::vector<SweepDefect> defects;
  find_copied_rates(curves, defects);
  find_dropouts(trials, curves, defects);
  return defects;
}

}  // namespace cowatt
