#include "core/timestamp.hpp"
#include "report/hardware_report.hpp"
#include "report/or_null.hpp"
#include "report/plan_json.hpp"
#include "report/start_report.hpp"

namespace cowatt {
namespace {

using Json = nlohmann::ordered_json;

Json choices_json(const std::vector<HardwareChoice>& choices, double work) {
  Json json = Json::array();
  for (const HardwareChoice& choice : choices) {
    json.push_back({{"machine", choice.machine},
                    {"setting", choice.setting},
                    {"time_s", choice.time_s},
                    {"energy_j", choice.energy_j},
                    {"power_w", choice.energy_j / choice.time_s},
                    {"work_per_j", work / choice.energy_j},
                    {"meets_deadline", choice.in_time},
                    {"energy_of", choice.counts},
                    {"origin", to_string(choice.origin)}});
  }
  return json;
}

Json one_start_json(const StartReport& report, const Start& start) {
  const bool carbon = report.kind == GridSeries::Kind::carbon;
  return {{"start", utc_text(start.start_s)},
          {"grams_co2", carbon ? or_null(report.total(start)) : Json()},
          {"cost", carbon ? Json() : or_null(report.total(start))},
          {"end", utc_text(start.start_s + report.question.duration_s)},
          {"per_kwh", start.per_kwh}};
}

}  // namespace

std::string hardware_json(const HardwareReport& report) {
  const HardwareChoice& best = report.advice.ranking.front();
  Json paybacks = Json::array();
  for (const Payback& payback : report.paybacks) {
    paybacks.push_back({{"machine", payback.machine},
                        {"replaces", report.replacement->old_machine},
                        {"count", payback.count},
                        {"outlay", payback.outlay},
                        {"kwh_saved_per_year", payback.kwh_saved_per_year},
                        {"saved_per_year", payback.saved_per_year},
                        {"years", or_null(payback.years)},
                        {"origin", to_string(Origin::predicted)}});
  }
  return json_text({{"best", best.in_time ? Json(best.machine) : Json()},
                    {"workloads", report.workloads},
                    {"work", report.question.work},
                    {"deadline_s", or_null(report.question.deadline_s)},
                    {"ranking", choices_json(report.advice.ranking, report.question.work)},
                    {"front", choices_json(report.advice.front, report.question.work)},
                    {"payback", paybacks},
                    {"warnings", report.advice.warnings}});
}

std::string start_json(const StartReport& report) {
  const auto deadline_s = report.question.deadline_s;
  Json json = one_start_json(report, report.advice.best);
  json["origin"] = to_string(Origin::predicted);
  json["column"] = report.column;
  json["deadline"] = deadline_s ? Json(utc_text(*deadline_s)) : Json();
  json["starts"] = report.advice.starts;
  json["earliest"] = one_start_json(report, report.advice.first);
  json["worst"] = one_start_json(report, report.advice.worst);
  json["warnings"] = report.warnings;
  return json_text(json);
}

std::string with_start_json(const std::string& document, const StartReport& report) {
  Json json = Json::parse(document);
  json["grid"] = Json::parse(start_json(report));
  return json_text(json);
}

}  // namespace cowatt
