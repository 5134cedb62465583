#include "study/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "core/text.hpp"
#include "sharing/green.hpp"
#include "sharing/solo.hpp"
#include "sharing/streams.hpp"

namespace cowatt {
namespace {

using Group = std::vector<std::string>;

/// Every choice of `size` workloads, each in the order of `workloads`.
std::vector<Group> groups_of(std::span<const std::string> workloads, std::size_t size) {
  if (size == 0) {
    return {Group{}};
  }
  std::vector<Group> groups;
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    for (Group& rest : groups_of(workloads.subspan(i + 1), size - 1)) {
      rest.insert(rest.begin(), workloads[i]);
      groups.push_back(std::move(rest));
    }
  }
  return groups;
}

void add_streams(const GpuInfo& gpu, const Group& group, const StudyOptions& options,
                 Survey& survey) {
  if (!options.streams) {
    return;
  }
  survey.groups.push_back(on_streams(gpu, group));
  if (options.priorities && gpu.top_priority > 0) {
    for (const std::string& favoured : group) {
      survey.groups.push_back(on_streams(gpu, group, favoured));
    }
  }
}

void add_pair_splits(const GpuInfo& gpu, Group pair, int count, Survey& survey) {
  std::ranges::sort(pair);
  for (int step = 1; step <= count; ++step) {
    const std::vector<double> shares{1.0 * step, 1.0 * (count + 1 - step)};
    // A member on whole groups can use every cluster size, which matters more to the larger one.
    const std::size_t smaller = shares[0] < shares[1] ? 0 : 1;
    if (const auto split = on_green(gpu, pair, shares, smaller)) {
      survey.groups.push_back(*split);
    }
  }
}

std::string spelled(std::span<const int> sms) {
  std::vector<std::string> parts(sms.size());
  std::ranges::transform(sms, parts.begin(), [](int count) { return std::to_string(count); });
  return join(parts, ",");
}

/// Of the splits that fill the GPU, the one nearest to `wanted` in proportion.
void add_given_split(const GpuInfo& gpu, const Group& group, const std::vector<int>& wanted,
                     Survey& survey) {
  const std::vector<double> shares(wanted.begin(), wanted.end());
  const double scale = gpu.sms.total / std::accumulate(shares.begin(), shares.end(), 0.0);
  const auto granted = [&](const Configuration& split) {
    std::vector<int> sms;
    for (const std::string& workload : group) {
      sms.push_back(split.members[*split.find(workload)].sms);
    }
    return sms;
  };
  std::vector<Configuration> splits;
  for (std::size_t holder = group.size(); holder-- > 0;) {
    if (const auto split = on_green(gpu, group, shares, holder)) {
      splits.push_back(*split);
    }
  }
  if (splits.empty()) {
    throw Error(
        Fault::machine,
        fmt::format("--split {}: the GPU cannot be cut in {}", spelled(wanted), group.size()),
        "see 'cowatt doctor' for the groups of SMs that it has");
  }
  survey.groups.push_back(std::ranges::min(splits, {}, [&](const Configuration& split) {
    const std::vector<int> sms = granted(split);
    return std::inner_product(sms.begin(), sms.end(), shares.begin(), 0.0, std::plus{},
                              [&](int got, double share) { return std::abs(got - share * scale); });
  }));
  if (const auto sms = granted(survey.groups.back()); sms != wanted) {
    const std::string text = fmt::format(
        "--split {} becomes {}, the nearest that the driver grants", spelled(wanted), spelled(sms));
    if (std::ranges::find(survey.roundings, text) == survey.roundings.end()) {
      survey.roundings.push_back(text);
    }
  }
}

void add_profile(const GpuInfo& gpu, const std::string& workload, const StudyOptions& options,
                 Survey& survey) {
  survey.profile.push_back(alone(gpu, workload));
  if (!options.green) {
    return;
  }
  // A lone workload gets the curve that it would have in pairs.
  Survey imagined;
  if (survey.groups.empty()) {
    add_pair_splits(gpu, {workload, workload + "'"}, options.splits, imagined);
  }
  for (const Configuration& group : survey.groups.empty() ? imagined.groups : survey.groups) {
    if (const auto member = group.find(workload); member && group.mechanism == Mechanism::green) {
      survey.profile.push_back(alone(gpu, group.members[*member]));
    }
  }
  // In pairs the small shares hold the remainder. Larger groups have small shares without it.
  if (options.given_splits.empty() && options.group_trials > 0 && options.largest_group > 2) {
    for (int eighths = 1; eighths <= 3; ++eighths) {
      const auto groups = static_cast<int>(std::lround(gpu.sms.groups * eighths / 8.0));
      survey.profile.push_back(
          alone(gpu, Member{.workload = workload, .sms = std::max(1, groups) * gpu.sms.group_sms}));
    }
  }
}

}  // namespace

Survey design_survey(const GpuInfo& gpu, std::span<const std::string> workloads,
                     const StudyOptions& options) {
  Survey survey;
  for (const std::vector<int>& wanted : options.given_splits) {
    if (wanted.size() > workloads.size()) {
      throw Error(Fault::input,
                  fmt::format("--split {} is for {} workloads, but the study has {}",
                              spelled(wanted), wanted.size(), workloads.size()),
                  "name more workloads, or give fewer counts");
    }
    for (const Group& group : groups_of(workloads, wanted.size())) {
      add_streams(gpu, group, options, survey);
      if (options.green) {
        add_given_split(gpu, group, wanted, survey);
      }
    }
  }
  if (options.given_splits.empty()) {
    for (const Group& pair : groups_of(workloads, 2)) {
      add_streams(gpu, pair, options, survey);
      if (options.green) {
        add_pair_splits(gpu, pair, options.splits, survey);
      }
    }
  }
  for (const std::string& workload : workloads) {
    add_profile(gpu, workload, options, survey);
  }
  return survey;
}

}  // namespace cowatt
