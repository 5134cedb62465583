#include "core/trial.hpp"

#include <array>

#include "core/text.hpp"

namespace cowatt {
namespace {

constexpr std::array<std::string_view, 3> kOrigins{"measured", "predicted", "simulated"};
constexpr std::array<std::string_view, 3> kSources{"unknown", "counter", "integrated_power"};
constexpr std::array<std::string_view, 6> kStatuses{"valid",  "wrong_output", "stuck",
                                                    "failed", "disturbed",    "superseded"};

}  // namespace

std::string_view to_string(Origin origin) { return kOrigins.at(static_cast<std::size_t>(origin)); }

std::string_view to_string(EnergySource source) {
  return kSources.at(static_cast<std::size_t>(source));
}

std::string_view to_string(Status status) { return kStatuses.at(static_cast<std::size_t>(status)); }

Origin parse_origin(std::string_view text) {
  return static_cast<Origin>(parse_choice(text, kOrigins, "origin"));
}

EnergySource parse_energy_source(std::string_view text) {
  return static_cast<EnergySource>(parse_choice(text, kSources, "energy source"));
}

Status parse_status(std::string_view text) {
  return static_cast<Status>(parse_choice(text, kStatuses, "status"));
}

}  // namespace cowatt
