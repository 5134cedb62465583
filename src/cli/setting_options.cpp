#include "cli/setting_options.hpp"

#include <CLI/Validators.hpp>
#include <array>

#include "cli/choices.hpp"
#include "core/text.hpp"

namespace cowatt::cli {
namespace {

constexpr std::array<std::string_view, 3> kAxes{"clocks", "core", "power-limit"};

}  // namespace

void SettingOptions::add_to(CLI::App& command) {
  command.add_option("--over", over_, "What to vary. Default: clocks, those of core and memory")
      ->type_name(one_of(kAxes));
  const auto add_numbers = [&](const char* name, std::vector<int>& target, const char* type,
                               const char* help) {
    command.add_option(name, target, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->delimiter(',')
        ->check(CLI::Range(1, 1'000'000).description(""));
  };
  add_numbers("--core", scope_.core_mhz, "MHZ", "Only these core clocks, such as 1200,1410");
  add_numbers("--memory-clock", scope_.mem_mhz, "MHZ", "Only these memory clocks");
  add_numbers("--power-limit", scope_.power_limit_w, "W", "Only these power limits");
}

bool SettingOptions::given() const {
  return !over_.empty() || !scope_.core_mhz.empty() || !scope_.mem_mhz.empty() ||
         !scope_.power_limit_w.empty();
}

tune::Scope SettingOptions::scope() const {
  tune::Scope scope = scope_;
  if (!over_.empty()) {
    scope.axes = static_cast<tune::Axes>(parse_choice(over_, kAxes, "value of --over"));
  }
  tune::validate(scope);
  return scope;
}

std::unique_ptr<Monitor> watch_whole_card(const std::string& device) {
  auto monitor = std::move(watch_gpus(std::array{device}).front());
  if (monitor->info().devices.front().mig()) {
    throw Error(Fault::machine, "the GPU is in MIG mode, and its instances share its clocks",
                "use a whole card");
  }
  return monitor;
}

}  // namespace cowatt::cli
