#include "store/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <type_traits>

#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt {
namespace {

using Type = TrialColumn::Type;
using Range = TrialColumn::Range;
using Words = std::vector<std::string>;

template <typename Field>
constexpr Type type_of() {
  if (std::is_same_v<Field, bool>) {
    return Type::flag;
  }
  if (std::is_same_v<Field, int> || std::is_same_v<Field, std::optional<int>>) {
    return Type::integer;
  }
  return std::is_same_v<Field, double> || std::is_same_v<Field, std::optional<double>> ? Type::real
                                                                                       : Type::text;
}

template <typename Field>
FieldValue value_of(const Field& field) {
  if constexpr (std::is_arithmetic_v<Field>) {
    return field == Field{} ? Field{} : field;  // Negative zero becomes zero.
  } else if constexpr (std::is_enum_v<Field>) {
    return std::string(to_string(field));
  } else if constexpr (std::is_same_v<Field, Words>) {
    return value_of(join(field, "|"));
  } else if constexpr (std::is_same_v<Field, std::string>) {
    return field.empty() ? FieldValue{} : is_utf8(field) ? field : repaired_utf8(field);
  } else {
    return field ? value_of(*field) : FieldValue{};
  }
}

template <typename Field>
void assign(Field& field, const FieldValue& value) {
  field = std::get<Field>(value);
}

template <typename Field>
void assign(std::optional<Field>& field, const FieldValue& value) {
  field = std::get<Field>(value);
}

void assign(Words& field, const FieldValue& value) {
  field = split(std::get<std::string>(value), '|');
  std::ranges::sort(field);
}

void assign(Mechanism& field, const FieldValue& value) {
  field = parse_mechanism(std::get<std::string>(value));
}

void assign(Origin& field, const FieldValue& value) {
  field = parse_origin(std::get<std::string>(value));
}

void assign(Status& field, const FieldValue& value) {
  field = parse_status(std::get<std::string>(value));
}

void assign(EnergySource& field, const FieldValue& value) {
  field = parse_energy_source(std::get<std::string>(value));
}

/// The part of `trial` that has the type `Part`.
template <typename Part, typename AnyTrial>
auto& part_of(AnyTrial& trial, std::size_t member) {
  if constexpr (std::is_same_v<Part, Member>) {
    return trial.configuration.members.at(member);
  } else if constexpr (std::is_same_v<Part, MemberResult>) {
    return trial.results.at(member);
  } else if constexpr (std::is_same_v<Part, Configuration>) {
    return trial.configuration;
  } else if constexpr (std::is_same_v<Part, Observations>) {
    return trial.observations;
  } else if constexpr (std::is_same_v<Part, Counters>) {
    return trial.counters;
  } else if constexpr (std::is_same_v<Part, Environment>) {
    return trial.environment;
  } else {
    return trial;
  }
}

template <typename Pointer>
struct Pointee;
template <typename PartType, typename FieldType>
struct Pointee<FieldType PartType::*> {
  using Part = PartType;
  using Field = FieldType;
};

/// What a field's 0 stands for.
enum class Zero { itself, unknown, unknown_if_void };

template <auto kField, Zero kZero = Zero::itself>
constexpr TrialColumn column(std::string_view name, Range range = Range::not_negative) {
  using Part = typename Pointee<decltype(kField)>::Part;
  return {
      .name = name,
      .type = type_of<typename Pointee<decltype(kField)>::Field>(),
      .per_member = std::is_same_v<Part, Member> || std::is_same_v<Part, MemberResult>,
      .range = range,
      .get =
          [](const Trial& trial, std::size_t member) {
            const auto& field = part_of<Part>(trial, member).*kField;
            if constexpr (kZero != Zero::itself) {
              if (field == 0 && (kZero == Zero::unknown || trial.status != Status::valid)) {
                return FieldValue{};
              }
            }
            return value_of(field);
          },
      .set = [](Trial& trial, std::size_t member,
                const FieldValue& value) { assign(part_of<Part>(trial, member).*kField, value); }};
}

// A new field needs a line here, a migration in schema.cpp and a row in docs/formats.md.
constexpr std::array kColumns{
    column<&Trial::id>("trial"),
    column<&Configuration::gpu>("gpu"),
    column<&Configuration::mechanism>("mechanism"),
    column<&Member::workload>("workload"),
    column<&Member::sms, Zero::unknown>("sms"),
    column<&MemberResult::rate_per_s, Zero::unknown_if_void>("rate_per_s"),
    column<&Trial::power_w, Zero::unknown_if_void>("power_w"),
    column<&Trial::origin>("origin"),
    column<&Trial::status>("status"),
    column<&Member::remainder>("remainder"),
    column<&Member::priority>("priority"),
    column<&Configuration::connections>("connections", Range::positive),
    column<&Member::mps_share_pct>("mps_share_pct", Range::positive),
    column<&Member::l2_policy>("l2_policy"),
    column<&Configuration::locked_core_mhz>("locked_core_mhz", Range::positive),
    column<&Configuration::locked_mem_mhz>("locked_mem_mhz", Range::positive),
    column<&Configuration::power_limit_w>("power_limit_w", Range::positive),
    column<&MemberResult::rate_ci_per_s>("rate_ci_per_s"),
    column<&MemberResult::p50_s>("p50_s"),
    column<&MemberResult::p99_s>("p99_s"),
    column<&Trial::power_ci_w>("power_ci_w"),
    column<&Trial::warmup_s>("warmup_s"),
    column<&Trial::window_s>("window_s"),
    column<&Trial::energy_source>("energy_source"),
    column<&Observations::core_mhz>("core_mhz"),
    column<&Observations::mem_mhz>("mem_mhz"),
    column<&Observations::temperature_c>("temperature_c", Range::any),
    column<&Observations::memory_power_w>("memory_power_w"),
    column<&Observations::throttle>("throttle"),
    column<&Counters::sm_pct>("sm_pct"),
    column<&Counters::occupancy_pct>("occupancy_pct"),
    column<&Counters::dram_pct>("dram_pct"),
    column<&Counters::tensor_pct>("tensor_pct"),
    column<&Counters::fp32_pct>("fp32_pct"),
    column<&Counters::fp64_pct>("fp64_pct"),
    column<&MemberResult::parameters>("parameters"),
    column<&MemberResult::source_hash>("source_hash"),
    column<&MemberResult::flops>("flops"),
    column<&MemberResult::dram_bytes>("dram_bytes"),
    column<&MemberResult::memory_bytes>("memory_bytes"),
    column<&Environment::gpu_uuid>("gpu_uuid"),
    column<&Environment::gpu_sms, Zero::unknown>("gpu_sms"),
    column<&Environment::driver>("driver"),
    column<&Environment::enforced_power_limit_w>("enforced_power_limit_w"),
    column<&Environment::cowatt_version>("cowatt_version"),
    column<&Trial::stage>("stage"),
    column<&Trial::study>("study"),
    column<&Trial::started_at>("started_at"),
    column<&Trial::note>("note"),
};

}  // namespace

std::span<const TrialColumn> trial_columns() { return kColumns; }

std::string field_text(const FieldValue& value) {
  if (const auto* flag = std::get_if<bool>(&value)) {
    return *flag ? "1" : "0";
  }
  if (const auto* integer = std::get_if<int>(&value)) {
    return std::to_string(*integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return fmt::format("{}", *real);
  }
  return is_known(value) ? std::get<std::string>(value) : "";
}

}  // namespace cowatt
