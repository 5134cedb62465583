#include "core/build_info.hpp"
#include "report/measure_advice.hpp"
#include "report/measure_report.hpp"
#include "report/or_null.hpp"
#include "report/plan_json.hpp"

namespace cowatt {
namespace {

using Json = nlohmann::ordered_json;

/// Adds NAME_UNIT and its interval, NAME_ci_UNIT.
void put(Json& json, const std::string& name, const std::string& unit,
         const std::optional<Estimate>& figure) {
  json[name + unit] = figure ? Json(figure->mean) : Json();
  json[name + "_ci" + unit] = figure ? or_null(figure->ci) : Json();
}

Json advice_json(const Advice& advice) {
  const auto lever = [](const Lever& one) {
    return Json{{"prospect", to_string(one.prospect)}, {"reason", or_null(one.reason)}};
  };
  return {{"origin", to_string(Origin::predicted)},
          {"findings", advice.findings},
          {"sharing", lever(advice.sharing)},
          {"lower_clocks", lever(advice.lower_clocks)},
          {"smaller_gpu", lever(advice.smaller_gpu)}};
}

Json card_json(const CardInfo& info, const CommandSummary& summary, std::size_t position) {
  const CardCost& card = summary.cards[position];
  const double time_s = summary.time_s.mean;
  Json instances = Json::array();
  double memory_bytes = 0;
  int sms = 0;
  for (const Device& device : info.devices) {
    memory_bytes += device.memory_bytes;
    sms += device.sms;
    if (device.mig()) {
      instances.push_back(device.uuid);
    }
  }
  Json json{{"name", info.name},
            {"uuid", info.uuid},
            {"driver", info.driver},
            {"mig_instances", instances},
            {"sms", sms},
            {"memory_bytes", memory_bytes},
            {"counted", summary.counts(position)},
            {"used", card.presence.used},
            {"shared", card.presence.shared},
            {"energy_source", card.energy_j ? Json(to_string(card.energy_source)) : Json()},
            {"energy_note", or_null(card.energy_note)}};
  for (const auto& [name, figure] :
       std::initializer_list<std::pair<const char*, std::optional<double>>>{
           {"energy_j", card.energy_j},
           {"mean_power_w", card.energy_j ? std::optional(*card.energy_j / time_s) : std::nullopt},
           {"peak_power_w", card.peak_power_w},
           {"idle_power_w", card.idle_power_w},
           {"power_limit_w", card.power_limit_w},
           {"peak_memory_bytes", card.presence.peak_memory_bytes},
           {"startup_s", card.presence.startup_s},
           {"busy_pct", card.busy_pct},
           {"capped_pct", card.capped_pct},
           {"sm_pct", card.counters.sm_pct},
           {"occupancy_pct", card.counters.occupancy_pct},
           {"dram_pct", card.counters.dram_pct},
           {"tensor_pct", card.counters.tensor_pct},
           {"fp32_pct", card.counters.fp32_pct},
           {"fp64_pct", card.counters.fp64_pct},
           {"core_mhz", card.core_mhz},
           {"mem_mhz", card.mem_mhz},
           {"peak_temperature_c", card.peak_temperature_c}}) {
    json[name] = or_null(figure);
  }
  json["diagnosis"] =
      summary.counts(position) ? advice_json(advise_on(info, card, time_s, summary.cores)) : Json();
  return json;
}

Json command_json(const Measurement& measurement, const CommandCost& command,
                  const CommandSummary& summary) {
  Json json{
      {"command", summary.command},
      {"exit_code", summary.exit.code},
      {"interrupted", summary.interrupted},
      {"gpu",
       summary.counted.empty() ? Json() : Json(measurement.cards[summary.counted.front()].name)}};
  put(json, "time", "_s", summary.time_s);
  put(json, "energy", "_j", summary.energy_j);
  json["mean_power_w"] = or_null(summary.mean_power_w);
  json["peak_power_w"] = or_null(summary.peak_power_w);
  json["peak_memory_bytes"] = or_null(summary.peak_memory_bytes);
  put(json, "cpu_energy", "_j", summary.cpu_energy_j);
  put(json, "total_energy", "_j", summary.total_energy_j);
  json["cores"] = summary.cores;
  json["peak_host_memory_bytes"] = or_null(summary.peak_host_bytes);
  json["gpus"] = Json::array();
  for (std::size_t card = 0; card < summary.cards.size(); ++card) {
    json["gpus"].push_back(card_json(measurement.cards[card], summary, card));
  }
  for (const RunCost& run : command.runs) {
    json["runs"].push_back({{"time_s", run.time_s},
                            {"energy_j", or_null(summary.energy_of(run))},
                            {"cpu_energy_j", or_null(run.cpu_energy_j)},
                            {"cpu_s", run.exit.cpu_s},
                            {"exit_code", run.exit.code},
                            {"interrupted", run.interrupted}});
  }
  json["relative"] = nullptr;
  return json;
}

}  // namespace

std::string measure_json(const Measurement& measurement) {
  const std::vector<CommandSummary> summaries = summarise(measurement);
  Json commands = Json::array();
  for (const CommandCost& command : measurement.commands) {
    if (!command.runs.empty()) {
      commands.push_back(command_json(measurement, command, summaries[commands.size()]));
    }
  }
  for (const Relative& one : compare_commands(summaries)) {
    Json& json = commands[one.command]["relative"];
    json["reference"] = one.reference;
    put(json, "time", "", one.time);
    put(json, "energy", "", one.energy);
    put(json, "cpu_energy", "", one.cpu_energy);
  }
  Json json{{"format", "cowatt-measure"},
            {"version", 1},
            {"cowatt_version", kVersion},
            {"origin", to_string(measurement.origin())}};
  if (measurement.commands.size() == 1 && !commands.empty()) {
    json.update(commands.front());
  }
  json["host"] = {{"cpu", or_null(measurement.cpu_model)},
                  {"cores", measurement.host_cores},
                  {"cpu_energy_note", or_null(measurement.cpu_energy_lack)}};
  json["warnings"] = measure_warnings(measurement);
  json["commands"] = std::move(commands);
  return json_text(json);
}

}  // namespace cowatt
