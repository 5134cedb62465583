#include "cli/share_table.hpp"

#include <fmt/core.h>

#include <iostream>

#include "core/build_info.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "device/monitor.hpp"
#include "exec/canary.hpp"
#include "report/plan_json.hpp"
#include "report/table.hpp"

namespace cowatt::cli {
namespace {

struct Row {
  CanaryRun run;
  std::optional<Error> error;
};

struct ShareTable {
  std::string name;
  std::string uuid;
  std::string driver;
  std::vector<Row> rows;
};

void measure(ShareTable& table, const std::vector<int>& shares_pct, Store* store) {
  const MpsDaemon daemon(table.uuid);
  const std::string system = canary_system(daemon, table.name, table.driver);
  std::cerr << fmt::format("Trying {} on {}\n", count_of(shares_pct.size(), "MPS share"),
                           table.name);
  for (const int share_pct : shares_pct) {
    Row& row = table.rows.emplace_back(Row{.run = {.check = {.share_pct = share_pct}}});
    try {
      row.run = run_canary(daemon, share_pct);
    } catch (const Error& error) {
      row.error = error;
      if (error.fault() == Fault::workload) {
        return;  // It hung, and may still hold the GPU.
      }
    }
    if (store != nullptr && !row.error) {
      store->add_share_check(system, row.run.check);
    }
  }
}

std::string as_text(const std::vector<ShareTable>& tables) {
  constexpr auto kRight = TextTable::Align::right;
  std::string text;
  for (const ShareTable& gpu : tables) {
    TextTable table({{"Share", kRight},
                     {"SMs", kRight},
                     {"Wrong shapes", kRight},
                     {"Passes"},
                     {"First fault"}});
    for (const auto& [run, error] : gpu.rows) {
      const std::string share = fmt::format("{}%", run.check.share_pct);
      if (error) {
        table.add_row({share, "", "", "no", error->what()});
      } else {
        table.add_row({share, std::to_string(run.sms),
                       fmt::format("{} of {}", run.check.wrong_shapes, run.check.shapes),
                       run.check.passed() ? "yes" : "no", run.faults.empty() ? "" : run.faults[0]});
      }
    }
    text += fmt::format("{}, {}, driver {}: bf16 products under MPS shares (measured)\n{}\n",
                        gpu.name, gpu.uuid, gpu.driver, table.text(2));
  }
  return fmt::format("{}Warning: {}.\n", text, kCanaryWarning);
}

std::string as_json(const std::vector<ShareTable>& tables) {
  using Json = nlohmann::ordered_json;
  Json json{{"version", kVersion}, {"warning", kCanaryWarning}, {"gpus", Json::array()}};
  for (const ShareTable& gpu : tables) {
    Json shares = Json::array();
    for (const auto& [run, error] : gpu.rows) {
      shares.push_back({{"share_pct", run.check.share_pct},
                        {"passed", run.check.passed()},
                        {"sms", error ? Json() : Json(run.sms)},
                        {"shapes", run.check.shapes},
                        {"wrong_shapes", run.check.wrong_shapes},
                        {"faults", run.faults},
                        {"error", error ? Json(error->what()) : Json()}});
    }
    json["gpus"].push_back({{"name", gpu.name},
                            {"uuid", gpu.uuid},
                            {"driver", gpu.driver},
                            {"origin", to_string(Origin::measured)},
                            {"mps_shares", std::move(shares)}});
  }
  return json_text(json);
}

}  // namespace

void print_share_table(const std::vector<std::string>& devices, const ShareTableOptions& options,
                       bool json) {
  std::vector<ShareTable> tables;
  for (const auto& monitor : watch_gpus(devices)) {
    const CardInfo& card = monitor->info();
    if (card.origin != Origin::measured) {
      throw Error(Fault::input, "the simulated GPU multiplies no matrices",
                  "give --check-mps a real GPU");
    }
    for (const Device& device : card.devices) {
      tables.push_back({.name = device.mig() ? card.name + " MIG " + device.profile : card.name,
                        .uuid = device.uuid,
                        .driver = card.driver});
    }
  }
  std::optional<Store> store;
  if (!options.db.empty()) {
    store.emplace(options.db, Store::Mode::write);
  }
  for (ShareTable& table : tables) {
    measure(table, options.shares_pct, store ? &*store : nullptr);
  }
  std::cout << (json ? as_json(tables) : as_text(tables)) << std::flush;
  for (const ShareTable& table : tables) {
    for (const Row& row : table.rows) {
      if (row.error) {
        throw Error(Fault::machine, row.error->what(), row.error->remedy());
      }
    }
  }
}

}  // namespace cowatt::cli
