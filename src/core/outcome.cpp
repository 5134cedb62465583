#include "core/outcome.hpp"

#include <algorithm>
#include <map>

namespace cowatt {
namespace {

std::vector<Latency> mean_latencies(std::vector<const Trial*> repeats) {
  std::erase_if(repeats, [](const Trial* trial) {
    return std::ranges::any_of(
        trial->results, [](const MemberResult& result) { return !result.p50_s || !result.p99_s; });
  });
  std::vector<Latency> means;
  for (const Trial* trial : repeats) {
    means.resize(trial->results.size());
    for (std::size_t i = 0; i < means.size(); ++i) {
      means[i].p50_s += *trial->results[i].p50_s / static_cast<double>(repeats.size());
      means[i].p99_s += *trial->results[i].p99_s / static_cast<double>(repeats.size());
    }
  }
  return means;
}

Outcome average(std::vector<const Trial*> repeats) {
  const Origin origin = (*std::ranges::min_element(repeats, {}, &Trial::origin))->origin;
  std::erase_if(repeats, [&](const Trial* trial) { return trial->origin != origin; });
  const Trial& first = *repeats.front();
  const auto across = [&](auto value_of, std::optional<double> lone_ci) {
    std::vector<double> values;
    values.reserve(repeats.size());
    for (const Trial* trial : repeats) {
      values.push_back(value_of(*trial));
    }
    return values.size() == 1 ? Estimate{values.front(), lone_ci} : estimate(values);
  };

  Outcome outcome{.configuration = first.configuration,
                  .power_w = across([](const Trial& t) { return t.power_w; }, first.power_ci_w),
                  .repeats = static_cast<int>(repeats.size()),
                  .origin = origin};
  for (std::size_t i = 0; i < first.results.size(); ++i) {
    outcome.rates_per_s.push_back(across([i](const Trial& t) { return t.results[i].rate_per_s; },
                                         first.results[i].rate_ci_per_s));
  }
  outcome.latencies = mean_latencies(std::move(repeats));
  return outcome;
}

}  // namespace

std::vector<Outcome> average_repeats(std::span<const Trial> trials) {
  std::map<Configuration, std::vector<const Trial*>> repeats;
  for (const Trial& trial : trials) {
    if (trial.status == Status::valid) {
      repeats[trial.configuration].push_back(&trial);
    }
  }
  std::vector<Outcome> outcomes;
  outcomes.reserve(repeats.size());
  for (auto& [configuration, group] : repeats) {
    outcomes.push_back(average(std::move(group)));
  }
  return outcomes;
}

}  // namespace cowatt
