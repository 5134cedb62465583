#include "model/whole_gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <string_view>
#include <utility>

#include "core/error.hpp"
#include "core/sms_needed.hpp"
#include "core/text.hpp"
#include "model/physics.hpp"

namespace cowatt {
namespace {

/// By the driver's full name, since the variants of a model differ. 0 for any other.
int sms_of_card(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, int>, 5> kCards{{{"NVIDIA A100-SXM4-40GB", 108},
                                                                    {"NVIDIA A100-SXM4-80GB", 108},
                                                                    {"NVIDIA H100 80GB HBM3", 132},
                                                                    {"NVIDIA H100 PCIe", 114},
                                                                    {"NVIDIA H200", 132}}};
  for (const auto& [card, sms] : kCards) {
    if (card == name) {
      return sms;
    }
  }
  return 0;
}

}  // namespace

std::string assume_whole_gpu(std::span<Trial> known, std::span<const Configuration> wanted) {
  std::set<std::string> uncounted;
  for (const Trial& trial : known) {
    if (trial.environment.gpu_sms > 0) {
      return {};
    }
    if (const auto& members = trial.configuration.members;
        members.size() == 1 && members.front().sms == 0) {
      uncounted.insert(members.front().workload);
    }
  }
  std::int64_t most = 0;
  bool may_be_whole = false;
  const auto count = [&](const Configuration& configuration, bool may_fill) {
    const auto sms = sms_needed(configuration.members, partitions(configuration.mechanism));
    most = std::max(most, sms);
    may_be_whole = may_be_whole || (sms > 0 && (may_fill || configuration.members.size() > 1));
  };
  for (const Trial& trial : known) {
    count(trial.configuration, !uncounted.contains(trial.configuration.members.front().workload));
  }
  for (const Configuration& configuration : wanted) {
    count(configuration, false);
  }
  if (uncounted.empty() || most == 0) {
    return {};
  }

  const std::string& gpu = known.front().configuration.gpu;
  const int of_card = sms_of_card(gpu);
  if (of_card == 0 && !may_be_whole) {
    throw Error(Fault::input,
                fmt::format("a solo trial of '{}' has no sms, and nothing shows how many SMs '{}' "
                            "has in all",
                            printable(*uncounted.begin()), printable(gpu)),
                "give that count in a column gpu_sms of the known trials");
  }
  const int total = of_card > 0 ? of_card : static_cast<int>(std::min<std::int64_t>(most, 1 << 30));
  for (Trial& trial : known) {
    trial.environment.gpu_sms = total;
  }
  return fmt::format(
      "solo trials without sms are taken to have had the whole GPU, of {} SMs ({}); a column "
      "gpu_sms can state it",
      total, of_card > 0 ? "by its name" : "the most that a trial uses");
}

}  // namespace cowatt
