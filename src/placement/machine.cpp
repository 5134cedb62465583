#include "placement/machine.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <set>
#include <span>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "core/trace.hpp"
#include "core/units.hpp"

namespace cowatt::placement {
namespace {

constexpr std::size_t kMostTiers = 64;

constexpr std::array<Unit, 3> kEnergies{{{"pJ/B", 1e-12}, {"nJ/B", 1e-9}, {"J/B", 1}}};

std::optional<double> quantity(std::string_view text, std::span<const Unit> units) {
  const auto amount = parse_with_unit(text, units);
  return amount >= 0 ? amount : std::nullopt;
}

Error not_a(std::string_view kind, std::string_view text, std::string_view examples) {
  return {Fault::input, fmt::format("'{}' is not {}", excerpt(text), kind),
          fmt::format("write it like {}", examples)};
}

bool is_size(double bytes) { return bytes >= 0 && bytes <= static_cast<double>(Trace::kMostBytes); }

double parse_bandwidth(std::string_view text) {
  text = trim(text);
  // "Gb/s" means bits to most readers.
  const bool in_bytes = text.ends_with("B/s") || (text.ends_with("b/s") && text == lower(text));
  const auto rate = in_bytes ? quantity(text.substr(0, text.size() - 2), kSizeUnits) : std::nullopt;
  if (!rate || *rate < 1 || !is_size(*rate)) {
    throw not_a("a bandwidth in bytes a second", text, "15.75GB/s");
  }
  return *rate;
}

void apply_setting(Tier& tier, std::string_view setting) {
  constexpr std::array<std::string_view, 3> kKeys{"out", "latency", "energy"};
  const std::size_t equals = setting.find('=');
  const std::size_t key = parse_choice(setting.substr(0, equals), kKeys, "tier setting");
  const std::string_view value = equals == std::string_view::npos ? "" : setting.substr(equals + 1);
  if (key == 0) {
    tier.out.bytes_per_s = parse_bandwidth(value);
  } else if (key == 1) {
    const auto seconds = quantity(value, kShortTimeUnits);
    if (!seconds) {
      throw not_a("a time", value, "latency=10us");
    }
    tier.out.latency_s = tier.in.latency_s = *seconds;
  } else {
    const auto joules = quantity(value, kEnergies);
    if (!joules) {
      throw not_a("an energy per byte", value, "energy=80pJ/B");
    }
    tier.joules_per_byte = *joules;
  }
}

bool within(double value, double least, double most) { return value >= least && value <= most; }

}  // namespace

void validate(const Machine& machine) {
  if (!is_size(static_cast<double>(machine.capacity_bytes)) || !within(machine.busy_w, 0, 1e9) ||
      !within(machine.idle_w, 0, 1e9)) {
    throw Error(Fault::input, "the GPU's capacity or power is out of range",
                "give figures that are not negative");
  }
  if (machine.tiers.size() > kMostTiers) {
    throw Error(Fault::input, fmt::format("there are {} tiers", machine.tiers.size()),
                fmt::format("describe {} at most", kMostTiers));
  }
  std::set<std::string_view> names;
  for (const Tier& tier : machine.tiers) {
    if (!names.insert(tier.name).second) {
      throw Error(Fault::input, fmt::format("two tiers are named '{}'", excerpt(tier.name)),
                  "give each tier its own name");
    }
    for (const Link& link : {tier.out, tier.in}) {
      if (!within(link.bytes_per_s, 1, 1e19) || !within(link.latency_s, 0, 1e6) ||
          !within(tier.joules_per_byte, 0, 1e6) ||
          !is_size(static_cast<double>(tier.capacity_bytes))) {
        throw Error(Fault::input,
                    fmt::format("tier '{}' has a figure out of range", excerpt(tier.name)),
                    "check its capacity, bandwidth, latency and energy");
      }
    }
  }
}

std::int64_t parse_bytes(std::string_view text) {
  const auto plain = parse_integer(trim(text));
  const auto bytes =
      plain ? std::optional(static_cast<double>(*plain)) : quantity(text, kSizeUnits);
  if (!bytes || !is_size(*bytes)) {
    throw not_a("a size", text, "40GiB, 500MB or 4096");
  }
  return plain ? *plain : std::llround(*bytes);
}

std::int64_t parse_capacity(std::string_view text, std::int64_t peak_bytes) {
  if (!trim(text).ends_with('%')) {
    return parse_bytes(text);
  }
  const auto percent = quantity(text, std::array{Unit{"%"}});
  const double bytes = percent.value_or(0) / 100 * static_cast<double>(peak_bytes);
  if (!percent || !is_size(bytes)) {
    throw not_a("a share of the trace's peak", text, "50%");
  }
  return static_cast<std::int64_t>(bytes);
}

Tier parse_tier(std::string_view text) {
  const std::vector<std::string> parts = split(text, ':');
  if (parts.size() < 3 || trim(parts[0]).empty()) {
    throw not_a("NAME:SIZE:BANDWIDTH", text, "host:512GiB:15.75GB/s");
  }
  Tier tier{.name = std::string(trim(parts[0])), .capacity_bytes = parse_bytes(parts[1])};
  tier.out.bytes_per_s = tier.in.bytes_per_s = parse_bandwidth(parts[2]);
  for (std::size_t i = 3; i < parts.size(); ++i) {
    apply_setting(tier, parts[i]);
  }
  return tier;
}

std::string bytes_text(std::int64_t bytes) { return size_text(static_cast<double>(bytes)); }

}  // namespace cowatt::placement
