#include "sharing/mig_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/shell.hpp"
#include "core/text.hpp"

namespace cowatt {
namespace {

struct InstanceProfile {
  /// The same on every card of seven slices, unlike the names.
  int id = 0;
  int slices = 0;
  int memory_eighths = 0;
};

constexpr InstanceProfile k1g{19, 1, 1};
constexpr InstanceProfile k2g{14, 2, 2};
constexpr InstanceProfile k3g{9, 3, 4};
constexpr InstanceProfile k4g{5, 4, 4};
constexpr InstanceProfile k7g{0, 7, 8};
/// An instance has a little less than its eighths of the memory.
constexpr double kUsable = 0.97;

/// From the fewest instances to the most. Each uses all seven slices.
std::vector<std::vector<InstanceProfile>> layouts() {
  return {{k7g},
          {k4g, k3g},
          {k3g, k2g, k2g},
          {k3g, k2g, k1g, k1g},
          {k2g, k2g, k2g, k1g},
          {k3g, k1g, k1g, k1g, k1g},
          {k2g, k2g, k1g, k1g, k1g},
          std::vector(7, k1g)};
}

/// If every job took as long. `needs_bytes` fall.
double rounds(std::span<const double> needs_bytes, std::span<const double> instances_bytes) {
  double most = 0;
  for (std::size_t i = 0; i < needs_bytes.size(); ++i) {
    const auto fitting = std::ranges::count_if(
        instances_bytes, [&](double bytes) { return bytes >= needs_bytes[i]; });
    if (fitting == 0) {
      return std::numeric_limits<double>::infinity();
    }
    most = std::max(most, std::ceil(static_cast<double>(i + 1) / static_cast<double>(fitting)));
  }
  return most;
}

MigLayout described(const CardInfo& card, std::span<const InstanceProfile> layout) {
  std::vector<std::string> names;
  std::vector<std::string> ids;
  for (const InstanceProfile& profile : layout) {
    names.push_back(fmt::format("{}g", profile.slices));
    ids.push_back(std::to_string(profile.id));
  }
  const std::string mig = "sudo nvidia-smi mig -i " + shell_quote(card.uuid);
  MigLayout advice{.name = join(names, " + "), .commands = {mig + " -dci", mig + " -dgi"}};
  if (!card.devices.front().mig()) {
    advice.commands = {fmt::format("sudo nvidia-smi -i {} -mig 1", shell_quote(card.uuid))};
  }
  advice.commands.push_back(fmt::format("{} -cgi {} -C", mig, join(ids, ",")));
  return advice;
}

}  // namespace

std::optional<MigLayout> advise_mig_layout(const CardInfo& card,
                                           std::span<const double> needs_bytes) {
  constexpr std::array kSevenSlices{"A100", "A800", "H100", "H800", "H200", "B200"};
  // An "RTX A1000" has no MIG.
  const std::vector<std::string> words = split(card.name, ' ');
  if (std::ranges::none_of(words, [&](const std::string& word) {
        const std::string model = word.substr(0, word.find('-'));
        return std::ranges::any_of(kSevenSlices,
                                   [&](const char* one) { return model.ends_with(one); });
      })) {
    return std::nullopt;
  }
  std::vector<double> needs(needs_bytes.begin(), needs_bytes.end());
  std::ranges::sort(needs, std::greater{});
  std::vector<double> sizes(card.devices.size());
  std::ranges::transform(card.devices, sizes.begin(), &Device::memory_bytes);
  const bool divided = card.devices.front().mig();
  if (needs.empty()) {
    return divided ? std::nullopt : std::optional(described(card, layouts()[1]));
  }

  double fewest = divided ? rounds(needs, sizes) : std::numeric_limits<double>::infinity();
  std::optional<MigLayout> best;
  for (const std::vector<InstanceProfile>& layout : layouts()) {
    sizes.resize(layout.size());
    std::ranges::transform(layout, sizes.begin(), [&](const InstanceProfile& profile) {
      return kUsable * card.memory_bytes * profile.memory_eighths / 8;
    });
    if (const double own = rounds(needs, sizes); own < fewest) {
      fewest = own;
      best = described(card, layout);
    }
  }
  return best;
}

}  // namespace cowatt
