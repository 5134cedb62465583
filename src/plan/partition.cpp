#include "plan/partition.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/text.hpp"

namespace cowatt {
namespace {

constexpr std::array<std::string_view, 5> kNames{"none", "even", "proportional", "knee",
                                                 "searched"};
constexpr double kKneeProgress = 0.9;
constexpr int kKneeSteps = 200;

/// Modest demands are met in full, and the others share what is left equally.
void ration(std::vector<double>& demands) {
  std::vector<double> rising = demands;
  std::ranges::sort(rising);
  double left = 1;
  for (std::size_t i = 0; i < rising.size(); left -= rising[i++]) {
    if (const double equal = left / static_cast<double>(rising.size() - i); rising[i] > equal) {
      for (double& share : demands) {
        share = std::min(share, equal);
      }
      return;
    }
  }
}

}  // namespace

std::string_view to_string(Partition partition) {
  return kNames.at(static_cast<std::size_t>(partition));
}

Partition parse_partition(std::string_view text) {
  return static_cast<Partition>(parse_choice(text, kNames, "partitioning rule"));
}

double demand(Partition partition, const Profile& profile) {
  if (partition == Partition::proportional) {
    return std::min(profile.busy, 1 / profile.steepness);
  }
  for (int step = 1; partition == Partition::knee && step < kKneeSteps; ++step) {
    const double share = static_cast<double>(step) / kKneeSteps;
    if (profile.curve.at(share, false).progress >= kKneeProgress) {
      return share;
    }
  }
  return 1;
}

std::vector<double> shares_for(Partition partition, std::vector<double> demands) {
  if (partition == Partition::knee) {
    ration(demands);
  }
  const double sum = std::accumulate(demands.begin(), demands.end(), 0.0);
  for (double& share : demands) {
    share /= sum;
  }
  return demands;
}

}  // namespace cowatt
