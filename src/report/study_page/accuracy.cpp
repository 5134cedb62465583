#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>

#include "report/study_page/sections.hpp"
#include "report/study_page/wording.hpp"

namespace cowatt::study_page {
namespace {

/// A group that was tried, and what the model made of it unseen.
struct Check {
  const Outcome* tried = nullptr;
  Outcome predicted;
  Limit limit = Limit::sms;
};

/// The equations know nothing of clocks, priorities, shares and cache policies.
bool within_the_model(const Outcome& outcome, const References& references) {
  const std::vector<Member>& members = outcome.configuration.members;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Member& member = members[i];
    if (member.priority != 0 || member.mps_share_pct || !member.l2_policy.empty() ||
        outcome.rates_per_s[i].mean <= 0 ||
        references.at(member.workload).origin == Origin::predicted) {
      return false;
    }
  }
  return members.size() > 1 && members.size() <= kLargestPredictedGroup &&
         outcome.origin != Origin::predicted && at_default_clocks(outcome.configuration);
}

std::vector<Check> checks_of(const Findings& findings) {
  std::vector<Check> checks;
  for (const Outcome& outcome : findings.outcomes) {
    if (within_the_model(outcome, findings.references)) {
      checks.push_back({&outcome});
    }
  }
  if (checks.empty()) {
    return checks;
  }
  std::vector<Trial> solos;
  std::ranges::copy_if(findings.trials, std::back_inserter(solos),
                       [](const Trial& trial) { return trial.results.size() == 1; });
  const Model model(solos);
  for (Check& check : checks) {
    check.predicted = model.predict(check.tried->configuration).outcome;
    check.limit = model.limit(check.tried->configuration);
  }
  return checks;
}

class Errors {
 public:
  void add(const Check& check) {
    for (std::size_t i = 0; i < check.predicted.rates_per_s.size(); ++i) {
      const Estimate& rate = check.predicted.rates_per_s[i];
      const double seen = check.tried->rates_per_s[i].mean;
      rates_.push_back(std::abs(rate.mean / seen - 1));
      covered_.push_back(std::abs(rate.mean - seen) <= rate.ci.value_or(0) ? 1 : 0);
    }
    powers_.push_back(std::abs(check.predicted.power_w.mean / check.tried->power_w.mean - 1));
  }

  [[nodiscard]] std::vector<std::string> row(Mechanism mechanism, std::string_view limit) const {
    const auto percent = [](double part) { return fmt::format("{:.1f}%", 100 * part); };
    return {std::string(in_words(mechanism)), std::string(limit),
            std::to_string(powers_.size()),   percent(median(rates_)),
            percent(estimate(rates_).mean),   percent(estimate(covered_).mean),
            percent(estimate(powers_).mean)};
  }

 private:
  std::vector<double> rates_;
  std::vector<double> covered_;
  std::vector<double> powers_;
};

html::Table errors_table(const std::vector<Check>& checks, const std::string& origin) {
  constexpr std::array<std::string_view, 5> kLimits{"SMs", "DRAM", "L2", "power limit",
                                                    "taking turns"};
  std::map<Mechanism, std::pair<Errors, std::map<Limit, Errors>>> errors;
  for (const Check& check : checks) {
    auto& [all, by_limit] = errors[check.tried->configuration.mechanism];
    all.add(check);
    by_limit[check.limit].add(check);
  }
  html::Table table{.title = "The model's errors",
                    .origin = origin,
                    .columns = {{"Mechanism"},
                                {"Limited by"},
                                {"Configurations", kRight},
                                {"Rate, median", kRight},
                                {"Rate, mean", kRight},
                                {"Rates within its interval", kRight},
                                {"Power, mean", kRight}}};
  for (const auto& [mechanism, own] : errors) {
    if (own.second.size() > 1) {
      table.rows.push_back(own.first.row(mechanism, "anything"));
    }
    for (const auto& [limit, part] : own.second) {
      table.rows.push_back(part.row(mechanism, kLimits.at(static_cast<std::size_t>(limit))));
    }
  }
  return table;
}

}  // namespace

html::Section accuracy_section(const Findings& findings) {
  html::Section section{.id = "model",
                        .title = fmt::format("Predicted against {}", to_string(findings.origin))};
  const std::vector<Check> checks = checks_of(findings);
  if (checks.empty()) {
    return section;
  }
  const std::size_t stride = 1 + 2 * checks.size() / kMostPoints;
  const std::string origin = findings.label(true, true);
  const auto figure = [&](const char* id, const char* title, const char* caption,
                          const char* quantity, double decimals) {
    return html::Figure{
        .id = id,
        .chart = "accuracy",
        .title = title,
        .origin = origin,
        .caption = caption + (stride > 1 ? fmt::format(" One group in {} is shown.", stride) : ""),
        .half_width = true,
        .options = {{"quantity", quantity}, {"decimals", decimals}},
        .columns = {"configuration", "mechanism", "limit", "trial", "trial_ci", "model", "model_ci",
                    "trial_origin"}};
  };
  html::Figure rates =
      figure("model-progress", "Speed", "A point for each member of a group, with 95% intervals.",
             "Progress", 3);
  html::Figure powers =
      figure("model-power", "Power", "A point for each group, with 95% intervals.", "Watts", 0);
  rates.columns.emplace_back("workload");
  for (std::size_t k = 0; k < checks.size(); k += stride) {
    const Check& check = checks[k];
    const Configuration& group = check.tried->configuration;
    const auto row = [&](const Estimate& tried, const Estimate& predicted) {
      return std::vector<html::Cell>{members_in_words(group),
                                     to_string(group.mechanism),
                                     to_string(check.limit),
                                     tried.mean,
                                     tried.ci,
                                     predicted.mean,
                                     predicted.ci,
                                     to_string(check.tried->origin)};
    };
    powers.rows.push_back(row(check.tried->power_w, check.predicted.power_w));
    for (std::size_t i = 0; i < group.members.size(); ++i) {
      const std::string& workload = group.members[i].workload;
      const Estimate unit{findings.references.at(workload).rates_per_s.front().mean, 0};
      rates.rows
          .emplace_back(row(ratio(check.tried->rates_per_s[i], unit),
                            ratio(check.predicted.rates_per_s[i], unit)))
          .emplace_back(workload);
    }
  }
  section.blocks = {
      html::Paragraph{
          "The interference model, given these workloads' solo trials only, against the groups "
          "that were tried. A perfect prediction lies on the diagonal. Colour and shape give the "
          "resource that limits each group, by the model. Its general constants were fitted to "
          "cowatt's built-in workloads on an NVIDIA H200, so for those this is no independent "
          "test."},
      std::move(rates), std::move(powers), errors_table(checks, origin)};
  return section;
}

}  // namespace cowatt::study_page
