#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iostream>
#include <memory>

#include "cli/choices.hpp"
#include "cli/commands.hpp"
#include "cli/interruption.hpp"
#include "cli/job_list.hpp"
#include "cli/parsed_option.hpp"
#include "cli/run_start.hpp"
#include "cli/slurm_options.hpp"
#include "cli/terminal.hpp"
#include "cluster/queue_task.hpp"
#include "cluster/spread_queue.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "core/units.hpp"
#include "exec/clock_hold.hpp"
#include "queue/queue.hpp"
#include "report/cluster_report.hpp"
#include "report/queue_report.hpp"
#include "report/queue_status.hpp"
#include "store/replace_file.hpp"

namespace cowatt::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::string file = "-";
  std::vector<std::string> devices;
  std::string db = "cowatt.db";
  std::string logs;
  queue::Options options;
  queue::Job defaults;
  RunStart start;
  SlurmOptions slurm;
  bool dry_run = false;
  bool json = false;
};

/// The command as it was given, less what belongs to this run alone.
NextCommands next_commands(const CLI::App& command, const Arguments& arguments,
                           const std::optional<fs::path>& input) {
  std::vector<std::string> words{program_invocation_name, "run"};
  if (!input) {
    words.push_back(arguments.file.starts_with('-') ? "./" + arguments.file : arguments.file);
  }
  for (const char* name :
       {"--device", "--db", "--logs", "--mechanism", "--jobs", "--memory", "--timeout",
        "--max-slowdown", "--retries", "--foreign", "--core", "--memory-clock", "--power-limit"}) {
    for (const std::string& value : command.get_option(name)->results()) {
      words.push_back(name + ('=' + value));
    }
  }
  for (const char* name : {"--careful", "--mps-shares", "--apply"}) {
    if (command.count(name) > 0) {
      words.emplace_back(name);
    }
  }
  std::ranges::copy(slurm_words(command), std::back_inserter(words));
  const std::string redirection = input ? " < " + shell_quote(input->string()) : "";
  return {.resume = shell_line(words) + " --resume" + redirection,
          .victims = shell_line(words) + " --victims" + redirection};
}

queue::Listener listener_for(QueueStatus& status) {
  return {.view = [&](const queue::View& view) { status.show(view); },
          .ended = [&](const queue::Entry& entry, bool again) { status.ended(entry, again); },
          .note = [&](const std::string& text) { status.say(text); },
          .warning = [&](const std::string& text) { status.say("warning: " + text); }};
}

queue::Account run_here(Arguments& arguments, JobList& list, queue::RunFolders& folders) {
  if (arguments.options.resume != queue::Resume::no && cluster::ran_on_slurm(folders.last())) {
    throw Error(Fault::input, "the last run of this list was on Slurm",
                "resume it with --slurm, or leave out --resume to run the whole list again");
  }
  arguments.start.await(
      [&] {
        std::vector<queue::Entry> entries = list.entries;
        queue::Options later = arguments.options;
        later.foreign = queue::Foreign::wait;  // Another program may be gone by then.
        queue::Account preview = queue::preview_queue(entries, watch_gpus(arguments.devices),
                                                      folders, arguments.db, later, {});
        if (later.apply && !arguments.dry_run && preview.origin != Origin::simulated) {
          check_clock_control();
        }
        return preview;
      },
      arguments.dry_run);
  queue::Monitors monitors = watch_gpus(arguments.devices);
  QueueStatus status(std::cerr, terminal_size);
  return arguments.dry_run
             ? queue::preview_queue(list.entries, std::move(monitors), folders, arguments.db,
                                    arguments.options, listener_for(status))
             : queue::run_queue(list.entries, std::move(monitors), folders, arguments.db,
                                arguments.options, listener_for(status), catch_halts());
}

cluster::ClusterAccount run_on_slurm(const Arguments& arguments, JobList& list,
                                     queue::RunFolders& folders) {
  check_slurm_devices(arguments.devices);
  if (arguments.options.apply) {
    check_slurm_settings(std::array{arguments.options.setting});
  }
  QueueStatus status(std::cerr, terminal_size);
  const cluster::Muster muster = arguments.slurm.muster(listener_for(status));
  cluster::ClusterAccount account =
      arguments.dry_run
          ? cluster::preview_spread(list.entries, folders, arguments.options, muster)
          : cluster::spread_queue(list.entries, {copy_name(arguments.file), list.text}, folders,
                                  arguments.db, arguments.options, muster, catch_keyboard_halts());
  // Also when no task has told of its card.
  account.whole.origin = arguments.devices.empty() ? account.whole.origin : Origin::simulated;
  return account;
}

void serve(const Arguments& arguments) {
  const std::atomic<queue::Halt>& halt = catch_halts();
  cluster::OwnTask::perform(arguments.slurm.task(), [&](cluster::OwnTask& task) {
    JobList list = read_jobs(task.array() / copy_name(arguments.file), arguments.defaults);
    QueueStatus status(std::cerr, terminal_size);
    cluster::serve_queue(task, std::move(list.entries), watch_gpus(arguments.devices),
                         arguments.options, listener_for(status), halt);
  });
}

void run(const CLI::App& command, Arguments& arguments) {
  if (!arguments.options.apply && !arguments.options.setting.is_default()) {
    throw Error(Fault::input, "--core, --memory-clock and --power-limit change the GPU's settings",
                "allow that with --apply; with --dry-run too, nothing changes");
  }
  if (!arguments.slurm.task().empty()) {
    serve(arguments);
    return;
  }
  JobList list = read_jobs(arguments.file, arguments.defaults);
  queue::RunFolders folders(
      arguments.logs.empty() ? fs::path(arguments.db).replace_filename("cowatt-logs")
                             : fs::path(arguments.logs),
      list.piped ? "piped" : fs::path(arguments.file).stem().string(), list.identity);
  const auto spread = arguments.slurm.wanted()
                          ? std::optional(run_on_slurm(arguments, list, folders))
                          : std::nullopt;
  const queue::Account account = spread ? spread->whole : run_here(arguments, list, folders);

  const auto input = list.piped ? std::optional(account.folder / "jobs.txt") : std::nullopt;
  const NextCommands next = next_commands(command, arguments, input);
  std::cout << (spread ? (arguments.json ? cluster_json : cluster_text)(list.entries, *spread, next)
                       : arguments.start.add_start((arguments.json ? queue_json : queue_text)(
                                                       list.entries, account, next),
                                                   arguments.json));
  if (arguments.dry_run) {
    return;
  }
  if (input && account.resumable) {
    replace_file(*input, list.text);
  }
  if (account.failure) {
    throw Error(*account.failure);
  }
  const auto failed = std::ranges::count_if(list.entries, [](const queue::Entry& entry) {
    return entry.result.state != queue::State::done && entry.result.state != queue::State::waiting;
  });
  if (failed > 0) {
    throw Error(Fault::workload,
                count_of(static_cast<std::size_t>(failed), "job") + " did not succeed",
                "see the logs in " + display_name(account.folder));
  }
}

void add_job_options(CLI::App& command, queue::Job& job) {
  add_parsed(command, "--memory", "SIZE", "The GPU memory of each job that declares none",
             [&job](const std::string& text) { job.memory_bytes = parse_size(text); });
  add_parsed(command, "--timeout", "TIME", "End a job after this long, such as 90s or 2h",
             [&job](const std::string& text) { job.timeout_s = parse_duration(text); });
  add_parsed(command, "--max-slowdown", "X", "Keep each job's predicted slowdown within this",
             [&job](const std::string& text) {
               job.max_slowdown = parse_number(text);
               if (job.max_slowdown.value_or(0) < 1) {
                 throw Error(Fault::input, fmt::format("'{}' is not a slowdown", excerpt(text)),
                             "give a number from 1 up, such as 1.5");
               }
             });
}

void add_queue_options(CLI::App& command, queue::Options& options) {
  static constexpr std::array<std::string_view, 3> kMechanisms{"mps", "timeslice", "mig"};
  static constexpr std::array<std::string_view, 3> kForeign{"skip", "wait", "ignore"};
  add_parsed(command, "--mechanism", one_of(kMechanisms),
             "Default: MIG instances if there are any, or else MPS",
             [&options](const std::string& text) {
               options.mechanism =
                   parse_mechanism(kMechanisms.at(parse_choice(text, kMechanisms, "mechanism")));
             });
  command.add_option("-j,--jobs", options.most_jobs, "The most jobs on one GPU. Default: 32")
      ->check(CLI::Range(1, 48).description(""))
      ->type_name("N");
  command.add_option("--retries", options.retries, "Further attempts for a job that fails")
      ->check(CLI::Range(0, 1000).description(""))
      ->type_name("N");
  command.add_flag("--careful", options.careful, "Run a job alone until its memory is known");
  command.add_flag("--mps-shares", options.mps_shares, "Allow mps_share, where a canary passes");
  add_parsed(
      command, "--foreign", one_of(kForeign), "For a GPU that another program uses. Default: skip",
      [&options](const std::string& text) {
        options.foreign = static_cast<queue::Foreign>(parse_choice(text, kForeign, "choice"));
      });
  command.add_flag_callback(
      "--resume",
      [&options] { options.resume = std::max(options.resume, queue::Resume::unfinished); },
      "Go on with this list's last run");
  command.add_flag_callback(
      "--victims", [&options] { options.resume = queue::Resume::victims; },
      "Run only that run's victims again, each alone");
}

void add_clock_options(CLI::App& command, queue::Options& options) {
  command.add_flag("--apply", options.apply,
                   "Hold each GPU at the clocks that take the least energy for its jobs");
  const auto add = [&](const char* name, std::optional<int>& target, const char* type,
                       const char* help) {
    command.add_option_function<int>(
               name, [&target](int value) { target = value; }, help)
        ->check(CLI::Range(1, 1'000'000).description(""))
        ->type_name(type);
  };
  add("--core", options.setting.core_mhz, "MHZ", "Hold this core clock instead");
  add("--memory-clock", options.setting.mem_mhz, "MHZ", "Hold this memory clock");
  add("--power-limit", options.setting.power_limit_w, "W", "Hold this power limit");
}

}  // namespace

void add_run(CLI::App& app) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command =
      *app.add_subcommand("run", "Finish a queue of commands on the least energy, sharing GPUs");
  command
      .add_option("JOBS", arguments->file,
                  "A file with one shell command a line, or a .toml file. Default: standard input")
      ->type_name("");
  add_devices(command, arguments->devices,
              "Indices or UUIDs of GPUs or MIG instances, or sim. Default: every visible GPU");
  add_queue_options(command, arguments->options);
  add_job_options(command, arguments->defaults);
  add_clock_options(command, arguments->options);
  arguments->start.add_to(command);
  command.add_flag("-n,--dry-run", arguments->dry_run, "Say what would start, and run nothing");
  command.add_option("--db", arguments->db, "The store of what jobs need. Default: cowatt.db")
      ->type_name("FILE");
  command.add_option("--logs", arguments->logs, "Default: cowatt-logs, beside the store")
      ->type_name("FOLDER");
  command.add_flag("--json", arguments->json, "Print JSON");
  arguments->slurm.add_to(command)->excludes("--grid");
  command.footer(
      "Ctrl-C lets running jobs finish; a second one ends them safely.\n\n"
      "Examples:\n"
      "  cowatt run jobs.txt\n"
      "  for lr in 1e-2 1e-3 1e-4; do echo python train.py --lr $lr; done | cowatt run\n"
      "  cowatt run jobs.toml --retries 1 --timeout 2h\n"
      "  cowatt run jobs.txt --apply --max-slowdown 1.5\n"
      "  cowatt run jobs.txt --slurm --slurm-partition gpu --slurm-time 4h\n"
      "  cowatt run jobs.txt --resume");
  command.callback([arguments, &command] { run(command, *arguments); });
}

}  // namespace cowatt::cli
