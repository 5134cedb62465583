#include "tune/tune.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>

#include "cli/choices.hpp"
#include "cli/commands.hpp"
#include "cli/goal_options.hpp"
#include "cli/interruption.hpp"
#include "cli/output_file.hpp"
#include "cli/program_words.hpp"
#include "cli/setting_options.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "exec/clock_hold.hpp"
#include "plan/trial_selection.hpp"
#include "report/tune_report.hpp"
#include "store/replace_file.hpp"
#include "store/sqlite.hpp"
#include "store/store.hpp"
#include "store/trial_table.hpp"
#include "workloads/user/study_file.hpp"

namespace cowatt::cli {
namespace {

constexpr std::array<std::string_view, 2> kMechanisms{"streams", "green"};

constexpr const char* kLiveGroup = "On a GPU";

struct Options {
  std::vector<std::string> workloads;
  std::vector<std::string> more_workloads;
  /// What followed "--", if that was given.
  std::optional<std::vector<std::string>> program;
  GoalOptions goal;
  int budget = 0;
  std::vector<std::string> from;
  std::vector<std::string> prior;
  std::string gpu;
  std::string device = "0";
  SettingOptions settings;
  std::string mechanism;
  std::vector<int> split;
  double window_s = kThoroughWindow.least_s;
  std::string output;
  std::string store;
  bool apply = false;
  bool restore = false;
  bool json = false;
};

/// The trials of --from and --prior, with those of each GPU model and workload sifted as for a
/// plan.
std::vector<Trial> recorded_trials(const Options& options) {
  std::map<std::pair<std::string, std::vector<std::string>>, std::vector<Trial>> groups;
  for (const auto* files : {&options.from, &options.prior}) {
    for (const std::string& file : *files) {
      for (Trial& trial : sqlite::is_database(file) ? Store(file, Store::Mode::read).trials()
                                                    : read_sweep_table(file)) {
        if (trial.status == Status::valid && trial.origin != Origin::predicted) {
          auto& group = groups[{trial.configuration.gpu, trial.configuration.workloads()}];
          group.push_back(std::move(trial));
        }
      }
    }
  }
  if (groups.empty() && !options.from.empty()) {
    throw Error(Fault::input, "--from: there is no valid trial that was measured",
                "record a sweep with 'cowatt tune -o'; predicted rows do not count");
  }
  std::vector<Trial> trials;
  for (auto& [key, group] : groups) {
    Selection selection = select_trials(std::move(group), {});
    for (const std::string& warning : selection.warnings) {
      std::cerr << fmt::format("warning: {}: {}\n", excerpt(join(key.second, " + ")), warning);
    }
    std::ranges::move(selection.trials, std::back_inserter(trials));
  }
  return trials;
}

tune::Request request_of(const Options& options) {
  return {.goal = options.goal.goal(),
          .budget = options.budget > 0 ? std::optional<std::size_t>(options.budget) : std::nullopt,
          .sweeps = tune::sweeps_in(recorded_trials(options))};
}

std::vector<Workload> kernels_of(const Options& options) {
  std::vector<Workload> workloads;
  for (const std::string& argument : options.workloads) {
    for (Workload& workload : workloads_named(argument)) {
      if (workload.command) {
        throw Error(Fault::input, fmt::format("'{}' is a command", excerpt(workload.name)),
                    "tune it by itself: cowatt tune -- PROGRAM ARGUMENT...");
      }
      workloads.push_back(std::move(workload));
    }
  }
  return workloads;
}

tune::GroupOptions group_of(const Options& options, std::size_t members) {
  tune::GroupOptions group{
      .streams = !options.mechanism.empty() &&
                 parse_choice(options.mechanism, kMechanisms, "mechanism") == 0,
      .split = options.split,
      .window = {.least_s = options.window_s, .most_s = 2 * options.window_s}};
  if (!group.split.empty() && (group.streams || members < 2 || group.split.size() != members)) {
    throw Error(Fault::input, "--split does not fit the workloads",
                "give one SM count for each of two or more workloads on green contexts");
  }
  return group;
}

/// Says each trial, and keeps -o and --db up to date so that an interruption loses none.
class Recorder {
 public:
  explicit Recorder(const Options& options) : file_(options.output), store_(options.store) {
    if (!store_.empty()) {
      const Store usable(store_, Store::Mode::write);
    }
    if (file_.empty()) {
      return;
    }
    if (is_standard_output(file_)) {
      throw Error(Fault::input, "standard output is for the result", "give -o a file");
    }
    refuse_to_overwrite_trials(file_, store_.empty() ? "cowatt.db" : store_, options.prior,
                               "sweep.csv");
  }

  void operator()(const Trial& trial) {
    std::cerr << fmt::format("{} at {}: {:.0f} W\n",
                             excerpt(join(trial.configuration.workloads(), " + ")),
                             describe(setting_of(trial.configuration)), trial.power_w);
    trials_.push_back(trial);
    if (!store_.empty()) {
      // A command has no source hash, so this tells its sweeps apart.
      trials_.back().study = trials_.front().id;
      Store(store_, Store::Mode::write).add({&trials_.back(), 1});
    }
    if (!file_.empty()) {
      std::ostringstream table;
      write_trial_table(table, trials_);
      replace_file(file_, table.str());
    }
  }

 private:
  std::string file_;
  std::string store_;
  std::vector<Trial> trials_;
};

tune::Result measure(const Options& options) {
  // Everything that can be refused is, before the card is touched.
  const tune::Request request = request_of(options);
  const tune::Scope scope = options.settings.scope();
  std::vector<Workload> workloads = kernels_of(options);
  std::vector<std::string> names(workloads.size());
  std::ranges::transform(workloads, names.begin(), &Workload::name);
  validate(request.goal, names);
  const tune::GroupOptions group = group_of(options, names.size());
  const Recorder recorder(options);

  auto monitor = watch_whole_card(options.device);
  const std::string uuid = monitor->info().uuid;
  const bool simulated = monitor->info().origin == Origin::simulated;
  const SettingRange range = read_setting_range(uuid);
  const std::vector<Setting> settings = tune::list_settings(range, scope);
  const auto with_recipe = [&](const Error& error) {
    const Setting guess = tune::first_guess(std::span(settings).subspan(1));
    std::string recipe = recipe_text(tune::recipe_for(guess, uuid, range.limit_w));
    recipe.pop_back();
    return Error(error.fault(), error.what(),
                 fmt::format("{}\nOr compare by hand with 'cowatt measure'. Start at {}, which is "
                             "predicted for a typical workload:\n{}",
                             error.remedy(), describe(guess), recipe));
  };
  if (!simulated && !options.apply) {
    throw with_recipe(Error(Fault::input, "tuning changes the GPU's settings while it runs",
                            "allow that with --apply, or try --device sim or --from"));
  }

  try {
    // In this order the settings are restored before a stuck kernel can hold up the rest.
    std::unique_ptr<tune::Subject> subject;
    std::optional<ClockHold> hold;
    if (!simulated) {
      hold.emplace(uuid);
    }
    if (options.program) {
      subject = tune::set_up_command(std::move(monitor), *options.program);
    } else {
      monitor.reset();
      subject = tune::set_up_workloads(simulated ? "sim" : uuid, std::move(workloads), group,
                                       &catch_interruptions());
    }
    tune::Result result = tune::measure(
        request, *subject, hold ? *hold : *subject->simulated_control(), settings, recorder);
    if (hold) {
      hold->release();
      result.recipe = tune::recipe_for(result.tuning.readings[*result.tuning.best].setting, uuid,
                                       range.limit_w);
    }
    return result;
  } catch (const Denied& error) {
    throw with_recipe(error);
  } catch (const Error& error) {
    if (error.fault() != Fault::interrupted) {
      throw;
    }
    throw Error(Fault::interrupted, "interrupted",
                options.output.empty() ? "with -o, the finished trials would have been kept"
                                       : "the file of -o has every finished trial");
  }
}

void restore(const Options& options) {
  if (!options.apply) {
    throw Error(Fault::input, "--restore changes the GPU's settings", "allow that with --apply");
  }
  const CardInfo card = watch_gpus(std::array{options.device}).front()->info();
  bool restored = false;
  try {
    restored = card.origin != Origin::simulated && restore_settings(card.uuid);
  } catch (const Denied& error) {
    throw Error(error.fault(), error.what(),
                fmt::format("{0}\nOr unlock the clocks with 'sudo nvidia-smi -i {1} -rgc' and "
                            "'-rmc', and set the power limit with '-pl WATTS'",
                            error.remedy(), card.uuid));
  }
  if (options.json) {
    std::cout << fmt::format("{{\"restored\": {}}}\n", restored);
  } else {
    std::cout << (restored ? "The GPU's earlier settings are restored.\n"
                           : "cowatt has left no setting on this GPU.\n");
  }
}

void run(Options& options) {
  std::ranges::move(options.more_workloads, std::back_inserter(options.workloads));
  const std::array forms{!options.workloads.empty(), options.program.has_value(), options.restore};
  if (std::ranges::count(forms, true) != 1 ||
      (options.program && (options.program->empty() || !options.from.empty()))) {
    throw Error(Fault::input, "tune takes workloads, a command or --restore, and one kind only",
                "write 'cowatt tune WORKLOAD...', 'cowatt tune -- PROGRAM ARGUMENT...' or 'cowatt "
                "tune --from T.csv --workload NAME'");
  }
  if (options.restore) {
    restore(options);
    return;
  }
  const tune::Result result =
      options.from.empty() ? measure(options)
                           : tune::replay(request_of(options), options.workloads, options.gpu);
  const auto& readings = result.tuning.readings;
  if (const auto count = std::ranges::count(readings, false, &tune::Reading::held); count > 0) {
    std::cerr << fmt::format("warning: the card ignored the lock at {}, left out of the choice\n",
                             count_of(static_cast<std::size_t>(count), "setting"));
  }
  std::cout << (options.json ? tune_json(result) : tune_text(result));
}

void add_options(CLI::App& command, Options& options) {
  const auto whole = CLI::Range(1, 1'000'000).description("");
  const auto add_list = [&](const char* name, auto& target, const char* type, const char* help) {
    return command.add_option(name, target, help)->type_name(type)->allow_extra_args(false);
  };
  const auto add_text = [&](const char* name, std::string& target, const char* type,
                            const char* help) {
    return command.add_option(name, target, help)->type_name(type);
  };
  command
      .add_option("workloads", options.workloads,
                  "As for 'study'. Several are tuned together, as one group")
      ->type_name("WORKLOAD");
  add_list("--workload", options.more_workloads, "NAME", "The same; may be repeated");
  command
      .add_option("--budget", options.budget,
                  "Try at most N settings, the defaults among them. Default: all")
      ->check(whole)
      ->type_name("N");
  options.goal.add_to(command);
  for (const char* name : {"--work", "--max-p99"}) {
    command.remove_option(command.get_option(name));
  }
  auto* from = add_list("--from", options.from, "T.csv", "Replay a table or a store; needs no GPU");
  add_text("--gpu", options.gpu, "MODEL", "The table's GPU model, if it has several")->needs(from);
  add_list("--prior", options.prior, "T.csv", "Other workloads' sweeps, to guide the search");
  command.add_flag("--json", options.json, "Print JSON");

  command.option_defaults()->group(kLiveGroup);
  command.add_flag("--apply", options.apply, "Allow changes to its settings until the end");
  command.add_flag("--restore", options.restore, "Only undo what a killed run has left");
  add_text("--device", options.device, "GPU", "An index, a UUID, or sim. Default: 0");
  options.settings.add_to(command);
  add_text("--mechanism", options.mechanism, one_of(kMechanisms).c_str(),
           "A group's. Default: green");
  add_list("--split", options.split, "SMS", "A group's SMs, such as 48,84. Default: even")
      ->delimiter(',')
      ->check(whole);
  command.add_option("--window", options.window_s, "Least seconds of a trial. Default: 1")
      ->check(CLI::Range(kShortestWindowS, 3600.0).description(""))
      ->type_name("X");
  add_text("-o,--output", options.output, "T.csv", "Write the trials as a table");
  add_text("--db", options.store, "FILE", "Add them to this store, for 'run --apply'");
}

void refuse_live_options(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() == kLiveGroup && option->count() > 0) {
      throw Error(Fault::input,
                  fmt::format("{} is for a GPU, and --from uses none", option->get_name()),
                  "leave out one of the two");
    }
  }
}

}  // namespace

int add_tune(CLI::App& app, int argc, char** argv) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(
      "tune", "Find the clocks or power limit at which work takes the least energy");
  add_options(command, *options);
  command.footer(
      "Examples:\n"
      "  cowatt tune gemm --budget 6 --max-slowdown 1.1 --apply\n"
      "  cowatt tune --over power-limit --budget 5 --apply -- python train.py --steps 200\n"
      "  cowatt tune triad nbody --device sim\n"
      "  cowatt tune --from sweep.csv --workload gemm --budget 5");
  command.callback([options, &command] {
    if (!options->from.empty()) {
      refuse_live_options(command);
    }
    run(*options);
  });

  return take_program(command.get_name(), argc, argv, options->program);
}

}  // namespace cowatt::cli
