#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "cli/commands.hpp"
#include "cli/share_table.hpp"
#include "core/build_info.hpp"
#include "core/text.hpp"
#include "device/open_gpu.hpp"
#include "exec/canary.hpp"
#include "exec/canary_child.hpp"
#include "exec/diagnosis.hpp"
#include "report/plan_json.hpp"
#include "report/table.hpp"

namespace cowatt::cli {
namespace {

struct Options {
  std::vector<std::string> devices;
  bool json = false;
  bool check_mps = false;
  ShareTableOptions share_table;
};

struct Checkup {
  /// With the `--device` value that selects each.
  std::vector<std::pair<std::string, Diagnosis>> gpus;
  /// Why a GPU, or any, could not be opened.
  std::vector<Error> problems;

  [[nodiscard]] bool ready() const {
    return std::ranges::any_of(gpus, [](const auto& gpu) { return gpu.second.ready; });
  }
};

Checkup examine(std::vector<std::string> devices) {
  Checkup checkup;
  const auto noting_problems = [&](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      if (error.fault() == Fault::input) {
        throw;
      }
      checkup.problems.push_back(error);
    }
  };
  if (devices.empty()) {
    noting_problems([&] {
      for (const std::size_t count = visible_gpus().size(); devices.size() < count;) {
        devices.push_back(std::to_string(devices.size()));
      }
    });
  }
  for (const std::string& device : devices) {
    noting_problems([&] {
      Diagnosis diagnosis = diagnose(*open_gpu({.device = device}));
      std::ranges::move(diagnose_processes(diagnosis.gpu), std::back_inserter(diagnosis.findings));
      checkup.gpus.emplace_back(device, std::move(diagnosis));
    });
  }
  return checkup;
}

std::string as_text(const Checkup& checkup) {
  std::string text =
      fmt::format("cowatt {}, built {} CUDA\n", kVersion, COWATT_HAVE_CUDA ? "with" : "without");
  for (const auto& [device, diagnosis] : checkup.gpus) {
    const GpuInfo& gpu = diagnosis.gpu;
    text += fmt::format(
        "\n--device {}: {}, {} SMs, {:.0f} GiB, compute capability {}.{}\n  {}{}, driver {}\n",
        printable(device), gpu.name, gpu.sms.total, gpu.memory_bytes / (1 << 30),
        gpu.architecture / 10, gpu.architecture % 10, gpu.uuid,
        gpu.mig ? " (a MIG instance; the sensors are the whole card's)" : "", gpu.driver);
    TextTable table({{"Check"}, {"Works"}, {fmt::format("Detail ({})", to_string(gpu.origin))}});
    for (const Finding& finding : diagnosis.findings) {
      std::string topic = finding.topic;
      std::ranges::replace(topic, '_', ' ');
      table.add_row({topic, finding.works ? "yes" : "no", finding.detail});
    }
    text += table.text(2);
    text += diagnosis.ready ? "  Ready for a study.\n" : "  Not ready for a study.\n";
  }
  for (const Error& problem : checkup.problems) {
    text += fmt::format("\nNo usable GPU: {}\n  -> {}\n", problem.what(), problem.remedy());
  }
  return text;
}

std::string as_json(const Checkup& checkup) {
  using Json = nlohmann::ordered_json;
  Json json{{"version", kVersion},
            {"built_with_cuda", COWATT_HAVE_CUDA != 0},
            {"ready", checkup.ready()},
            {"gpus", Json::array()},
            {"problems", Json::array()}};
  for (const auto& [device, diagnosis] : checkup.gpus) {
    const GpuInfo& gpu = diagnosis.gpu;
    Json checks;
    for (const Finding& finding : diagnosis.findings) {
      checks[finding.topic] = {{"works", finding.works}, {"detail", finding.detail}};
    }
    json["gpus"].push_back({{"device", device},
                            {"name", gpu.name},
                            {"uuid", gpu.uuid},
                            {"driver", gpu.driver},
                            {"origin", to_string(gpu.origin)},
                            {"mig", gpu.mig},
                            {"memory_bytes", gpu.memory_bytes},
                            {"sms", gpu.sms.total},
                            {"sm_groups", gpu.sms.groups},
                            {"group_sms", gpu.sms.group_sms},
                            {"ready", diagnosis.ready},
                            {"checks", std::move(checks)}});
  }
  for (const Error& problem : checkup.problems) {
    json["problems"].push_back({{"cause", problem.what()}, {"remedy", problem.remedy()}});
  }
  return json_text(json);
}

}  // namespace

void add_doctor(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(
      "doctor", "Say which GPUs, sensors and sharing mechanisms work here; changes nothing");
  command
      .add_option("--device", options->devices,
                  "Indices, UUIDs, or sim. Default: every visible GPU")
      ->delimiter(',')
      ->type_name("GPU");
  command.add_flag("--json", options->json, "Print JSON");
  CLI::Option* check_mps = command.add_flag(
      "--check-mps", options->check_mps,
      "Instead, test at which MPS thread shares cuBLAS computes correctly. It uses the GPU, and "
      "starts a private MPS daemon unless the site has one");
  command.add_option("--shares", options->share_table.shares_pct, "The percentages to test")
      ->delimiter(',')
      ->check(CLI::Range(1, 100).description(""))
      ->capture_default_str()
      ->type_name("PCT")
      ->needs(check_mps);
  command.add_option("--db", options->share_table.db, "Keep the test's results in this store")
      ->type_name("FILE")
      ->needs(check_mps);
  command.footer(
      "Exits with 3 if no GPU is ready for a study, or if a share could not be tested.\n\n"
      "Example:\n  cowatt doctor --device 0\n  cowatt doctor --check-mps --shares 25,50");
  command.callback([options] {
    if (options->check_mps) {
      print_share_table(options->devices, options->share_table, options->json);
      return;
    }
    const Checkup checkup = examine(options->devices);
    std::cout << (options->json ? as_json(checkup) : as_text(checkup)) << std::flush;
    if (!checkup.ready()) {
      throw Error(Fault::machine, "no GPU is ready for a study", "the report says why");
    }
  });
  app.add_subcommand(kCanaryCommand)->group("")->callback(serve_canary);
}

}  // namespace cowatt::cli
