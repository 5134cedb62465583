#include "tune/dropouts.hpp"

#include <algorithm>

namespace cowatt::tune {
namespace {

constexpr double kTolerance = 0.05;
constexpr std::size_t kWitnesses = 3;
/// The most by which a card's squared voltage falls from its top clock to its lowest.
constexpr double kLeastSquaredVoltage = 0.45;
/// A card that is held down by its limit draws at least this much of it.
constexpr double kLeastOfLimit = 0.85;

bool within(const Position& low, const Position& high) {
  return low.core <= high.core && low.memory <= high.memory && low.limit <= high.limit;
}

/// The least power at `at`, as a fraction of that at `known`. Power does not fall as a setting
/// rises, nor faster than the limit, or clock times voltage squared, as it falls.
double least_fraction(const Position& at, const Position& known) {
  if (within(known, at)) {
    return 1;
  }
  const double core = at.core / known.core;
  const double limit = at.limit < known.limit ? kLeastOfLimit * at.limit / known.limit : 1;
  return core * std::max(core * core, kLeastSquaredVoltage) * (at.memory / known.memory) * limit;
}

}  // namespace

std::vector<bool> find_dropouts(std::span<const Reading> readings,
                                std::span<const Position> positions) {
  std::vector<bool> dropouts(readings.size());
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const Position& at = positions[i];
    for (const bool below : {true, false}) {
      std::vector<std::size_t> witnesses;
      for (std::size_t j = 0; j < readings.size(); ++j) {
        if (j != i && readings[j].held() &&
            (below ? within(positions[j], at) : within(at, positions[j]))) {
          witnesses.push_back(j);
        }
      }
      std::ranges::sort(witnesses, {},
                        [&](std::size_t j) { return std::pair(at.distance_to(positions[j]), j); });
      witnesses.resize(std::min(witnesses.size(), kWitnesses));
      // A majority decides, so that one reading that is too high condemns no other.
      const auto against = std::ranges::count_if(witnesses, [&](std::size_t j) {
        return readings[i].power_w <
               (1 - kTolerance) * least_fraction(at, positions[j]) * readings[j].power_w;
      });
      dropouts[i] = dropouts[i] || 2 * static_cast<std::size_t>(against) > witnesses.size();
    }
  }
  return dropouts;
}

}  // namespace cowatt::tune
