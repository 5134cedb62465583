#include <fmt/core.h>

#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "report/plan_json.hpp"
#include "report/table.hpp"
#include "workloads/catalog.hpp"

namespace cowatt::cli {
namespace {

/// As `builtin_workload` reads it: 8192 is "8Ki".
std::string size_text(std::int64_t size) {
  std::string_view suffix;
  for (const std::string_view next : {"Ki", "Mi", "Gi"}) {
    if (size % 1024 != 0) {
      break;
    }
    size /= 1024;
    suffix = next;
  }
  return fmt::format("{}{}", size, suffix);
}

std::string as_text() {
  TextTable table({{"Workload"}, {"Sizes"}, {"What it is"}});
  for (const Builtin& builtin : builtins()) {
    table.add_row({builtin.name, "", builtin.summary});
    for (const Parameter& size : builtin.parameters) {
      table.add_row(
          {"", fmt::format("{}={}", size.name, size_text(size.preset)), "  " + size.meaning});
    }
  }
  return table.text() + "\nChange sizes as in 'cowatt study gemm:m=4096,k=2Ki triad'.\n";
}

std::string as_json() {
  auto all = nlohmann::ordered_json::array();
  for (const Builtin& builtin : builtins()) {
    const Workload workload = builtin_workload(builtin.name);
    nlohmann::ordered_json sizes;
    for (const Parameter& size : builtin.parameters) {
      sizes[size.name] = {{"meaning", size.meaning},
                          {"default", size.preset},
                          {"least", size.least},
                          {"most", size.most},
                          {"multiple_of", size.multiple_of}};
    }
    all.push_back({{"name", builtin.name},
                   {"summary", builtin.summary},
                   {"source_hash", workload.source_hash},
                   {"flops", workload.demand.flops},
                   {"dram_bytes", workload.demand.dram_bytes},
                   {"memory_bytes", workload.demand.memory_bytes},
                   {"sizes", std::move(sizes)}});
  }
  return json_text({{"workloads", std::move(all)}});
}

}  // namespace

void add_workloads(CLI::App& app) {
  const auto json = std::make_shared<bool>(false);
  CLI::App& command =
      *app.add_subcommand("workloads", "List the built-in workloads and their sizes");
  command.add_flag("--json", *json, "Print JSON, with each size's limits");
  command.footer("Example:\n  cowatt workloads --json");
  command.callback([json] { std::cout << (*json ? as_json() : as_text()); });
}

}  // namespace cowatt::cli
