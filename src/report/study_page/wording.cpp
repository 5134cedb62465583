#include "report/study_page/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace cowatt::study_page {

std::string with_interval(const Estimate& figure, int decimals) {
  const std::string mean = fmt::format("{:.{}f}", figure.mean, decimals);
  return figure.ci > 0.0 ? fmt::format("{} ±{:.{}f}", mean, *figure.ci, decimals) : mean;
}

std::string factor(const Estimate& figure) { return with_interval(figure, 3) + "×"; }

std::string amount(double value) {
  return value >= 999.95 ? fmt::format("{:.0f}", value) : fmt::format("{:#.4g}", value);
}

std::string_view in_words(Mechanism mechanism) {
  constexpr std::array<std::string_view, 6> kWords{"alone",       "streams", "green contexts",
                                                   "time slices", "MPS",     "MIG"};
  return kWords.at(static_cast<std::size_t>(mechanism));
}

std::optional<double> own_sms(const Configuration& configuration, std::size_t member) {
  const int sms = configuration.members[member].sms;
  const Mechanism mechanism = configuration.mechanism;
  const bool confined =
      mechanism == Mechanism::solo || mechanism == Mechanism::green || mechanism == Mechanism::mig;
  return confined && sms > 0 ? std::optional<double>(sms) : std::nullopt;
}

std::string members_in_words(const Configuration& configuration, std::string_view between) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < configuration.members.size(); ++i) {
    const Member& member = configuration.members[i];
    std::string& part = parts.emplace_back(member.workload);
    if (const auto sms = own_sms(configuration, i)) {
      part += fmt::format(" on {:.0f} SMs", *sms);
    }
    if (member.mps_share_pct) {
      part += fmt::format(" with a {}% share", *member.mps_share_pct);
    }
    if (member.priority != 0) {
      part += fmt::format(" at priority {}", member.priority);
    }
    if (!member.l2_policy.empty()) {
      part += fmt::format(" with L2 policy {}", member.l2_policy);
    }
  }
  std::string text = join(parts, between);
  const auto add = [&](std::string_view before, std::optional<int> value, std::string_view after) {
    if (value) {
      text += fmt::format(", {} {}{}", before, *value, after);
    }
  };
  add("core at", configuration.locked_core_mhz, " MHz");
  add("memory at", configuration.locked_mem_mhz, " MHz");
  add("limited to", configuration.power_limit_w, " W");
  add("connections", configuration.connections, "");
  return text;
}

std::string about_intervals(const html::Figure& figure, std::string_view column,
                            std::string_view sentence) {
  const auto place =
      static_cast<std::size_t>(std::ranges::find(figure.columns, column) - figure.columns.begin());
  const bool any = std::ranges::any_of(figure.rows, [&](const std::vector<html::Cell>& row) {
    const auto* ci = std::get_if<double>(&row.at(place).value);
    return ci != nullptr && *ci > 0;
  });
  return std::string(any ? sentence : "There are no intervals, for want of repeats.");
}

std::vector<std::string> ratio_columns(std::vector<std::string> columns) {
  columns.insert(columns.end(), {"energy_ratio", "energy_ratio_ci", "throughput", "throughput_ci",
                                 "predicted", "origin"});
  return columns;
}

std::vector<html::Cell> ratio_row(std::vector<html::Cell> cells, const Ratios& ratios,
                                  bool predicted, Origin origin) {
  cells.insert(cells.end(), {ratios.energy.mean, ratios.energy.ci, ratios.throughput.mean,
                             ratios.throughput.ci, predicted, to_string(origin)});
  return cells;
}

}  // namespace cowatt::study_page
