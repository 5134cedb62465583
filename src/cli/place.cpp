#include <fmt/core.h>
#include <unistd.h>

#include <iostream>
#include <map>
#include <memory>
#include <optional>

#include "cli/commands.hpp"
#include "cli/output_file.hpp"
#include "cli/place_gpu.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "replay/duplex.hpp"
#include "report/html/page.hpp"
#include "report/placement_report.hpp"
#include "store/replace_file.hpp"
#include "store/traces/native.hpp"

namespace cowatt::cli {
namespace {

using placement::Problem;

constexpr std::string_view kAssumedHost = "host:512GiB:25GB/s";
constexpr std::string_view kMeasuredHost = "host:512GiB:measured";

struct Options {
  std::string trace;
  std::string device = "0";
  std::vector<std::string> tiers;
  std::optional<std::string> page;
  /// By flag, those that were given.
  std::map<std::string, std::string, std::less<>> values;
  bool describe = false;
  bool ablations = false;
  bool calibrate = false;
  bool replay = false;
  bool detail = false;
  bool json = false;
  bool csv = false;

  [[nodiscard]] std::optional<std::string> text(std::string_view flag) const {
    const auto found = values.find(flag);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] double number(std::string_view flag, double otherwise, double least,
                              double most) const {
    const auto given = text(flag);
    const auto value = given ? parse_number(*given) : otherwise;
    if (!value || *value < least || *value > most) {
      throw Error(Fault::input, fmt::format("{}: '{}' is not allowed", flag, excerpt(*given)),
                  fmt::format("give a number from {} to {}, such as {}", least, most, otherwise));
    }
    return *value;
  }
};

template <typename Parse>
auto for_flag(const std::string& flag, Parse parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw error.at(flag);
  }
}

/// Speeds in and out. A direction that the profile lacks gets the other's.
std::optional<std::pair<traces::LinkSpeed, traces::LinkSpeed>> measured_link(
    const traces::Imported& source, bool peer) {
  if (!source.profile) {
    return std::nullopt;
  }
  const auto in = source.profile->links.speed(peer ? traces::Route::peer : traces::Route::to_gpu);
  const auto out =
      source.profile->links.speed(peer ? traces::Route::peer : traces::Route::from_gpu);
  if (!in && !out) {
    return std::nullopt;
  }
  return std::pair(in ? *in : *out, out ? *out : *in);
}

placement::Tier tier_from(std::string_view text, const traces::Imported& source) {
  std::vector<std::string> parts = split(text, ':');
  if (parts.size() >= 3 && parts[2] == "measured") {
    const auto link = measured_link(source, parts[0].starts_with("peer"));
    if (!link) {
      throw Error(Fault::input, fmt::format("no profile times the link to '{}'", excerpt(parts[0])),
                  "give a bandwidth, or a --profile with a copy of 1 MiB or more over it; "
                  "--calibrate times only the tiers that it lists");
    }
    const auto& [in, out] = *link;
    if (in.pageable || out.pageable) {
      std::cerr << "warning: the link was timed with pageable memory; pinned memory is faster\n";
    }
    parts[2] =
        fmt::format("{}B/s:out={}B/s:latency={}s", in.bytes_per_s, out.bytes_per_s, in.latency_s);
  }
  return placement::parse_tier(join(parts, ":"));
}

/// Takes ":both=BANDWIDTH", which the simulator does not know, out of a tier's text.
std::optional<double> take_both(std::string& tier) {
  constexpr std::string_view kKey = ":both=";
  std::optional<double> speed;
  for (std::size_t at = tier.find(kKey); at != std::string::npos; at = tier.find(kKey)) {
    const std::string setting = tier.substr(at, tier.find(':', at + 1) - at);
    tier.erase(at, setting.size());
    speed = placement::parse_tier("both:0:" + setting.substr(kKey.size())).in.bytes_per_s;
  }
  return speed;
}

/// Gives the flags that the user left out, and the speeds of tiers that are "measured".
void fill_in(Options& options, const replay::Calibration& calibration) {
  const bool own_tiers = !options.tiers.empty();
  for (const auto& [flag, value] : calibration.flags()) {
    if (flag != "--tier") {
      options.values.try_emplace(flag, value);
    } else if (!own_tiers) {
      options.tiers.push_back(value);
    }
  }
  for (std::string& tier : options.tiers) {
    std::vector<std::string> parts = split(tier, ':');
    for (const replay::CalibratedTier& known : calibration.tiers) {
      if (parts.size() >= 3 && parts[0] == known.name && parts[2] == "measured") {
        parts[2] = known.link_text();
        tier = join(parts, ":");
      }
    }
  }
}

struct Hardware {
  placement::Machine machine;
  /// By tier: each direction's speed while the other is busy.
  std::vector<std::optional<double>> both_bytes_per_s;
};

Hardware hardware_for(const Options& options, const traces::Imported& source, const Trace& trace) {
  const std::int64_t peak = peak_bytes(trace);
  const auto capacity = options.text("--capacity");
  if (!capacity) {
    throw Error(
        Fault::input, "no --capacity was given",
        fmt::format("give the GPU's memory, such as 40GiB, or a share of the trace's peak of "
                    "{}, such as 50%",
                    placement::bytes_text(peak)));
  }
  placement::Machine machine;
  machine.capacity_bytes =
      for_flag("--capacity", [&] { return placement::parse_capacity(*capacity, peak); });
  machine.busy_w = options.number("--busy-power", machine.busy_w, 0, 1e6);
  machine.idle_w = options.number("--idle-power", machine.idle_w, 0, 1e6);
  std::vector<std::string> tiers = options.tiers;
  if (tiers.empty()) {
    tiers.emplace_back(measured_link(source, false) ? kMeasuredHost : kAssumedHost);
    std::cerr << "warning: no --tier was given; assuming " << tiers.front() << '\n';
  }
  std::vector<std::optional<double>> both;
  for (std::string& tier : tiers) {
    both.push_back(for_flag("--tier", [&] { return take_both(tier); }));
    machine.tiers.push_back(for_flag("--tier", [&] { return tier_from(tier, source); }));
  }
  return {machine, both};
}

placement::L2Plan l2_plan_for(const std::string& text, const Trace& trace) {
  const std::vector<std::string> parts = split(text, ':');
  if (parts.size() != 2) {
    throw Error(Fault::input, fmt::format("'{}' is not SIZE:SET_ASIDE", excerpt(text)),
                "write it like 50MiB:30MiB");
  }
  return placement::plan_l2(trace,
                            {placement::parse_bytes(parts[0]), placement::parse_bytes(parts[1])});
}

std::vector<placement::Experiment> ablations(const Problem& problem,
                                             const placement::SolveOptions& solving) {
  const bool terminal = isatty(STDERR_FILENO) != 0;
  return run_experiments(problem, solving, [&](std::size_t done, std::size_t all) {
    if (terminal) {
      std::cerr << "\r\x1b[K" << (done < all ? fmt::format("{} of {} solved", done, all) : "");
    }
  });
}

std::string ablations_answer(const Options& options,
                             std::span<const placement::Experiment> experiments) {
  return options.json  ? experiments_json(experiments)
         : options.csv ? experiments_csv(experiments)
                       : experiments_text(experiments);
}

void spare_inputs(const Options& options, std::string_view flag, const std::string& file) {
  for (const std::string& input : {options.trace, options.text("--profile").value_or("")}) {
    if (std::error_code ignored; std::filesystem::equivalent(file, input, ignored)) {
      throw Error(Fault::input, fmt::format("{} would replace {}", flag, display_name(input)),
                  "name another file");
    }
  }
  refuse_to_overwrite_trials(file, "cowatt.db", {}, flag == "-o" ? "step.html" : "step.json", flag);
}

/// Before the work, which may be long.
void check_page(const Options& options) {
  html::require_vega();
  spare_inputs(options, "-o", *options.page);
  if (options.page == options.text("--save-trace") ||
      (is_standard_output(*options.page) && (options.json || options.csv))) {
    throw Error(Fault::input, "the page and another output would go to one place",
                "name a file of its own with -o");
  }
  if (!is_standard_output(*options.page)) {
    require_writable(*options.page);
  }
}

/// What is left to print: `answer`, or the page itself for `-o -`.
std::string write_page(const Options& options, const PlacementReport& report,
                       std::span<const placement::Experiment> experiments, const GpuFindings& found,
                       std::string answer) {
  std::string page = placement_html(
      report, std::filesystem::path(options.trace).filename().string(), experiments, found);
  if (is_standard_output(*options.page)) {
    return page;
  }
  replace_file(*options.page, page);
  std::cerr << "The page is " << display_name(*options.page) << '\n';
  return answer;
}

std::string calibration_alone(const Options& options, PlaceGpu& gpu) {
  const bool plans = options.replay || options.ablations || options.detail || options.page ||
                     !options.tiers.empty() || !options.values.empty();
  if (!options.calibrate || plans) {
    throw Error(Fault::input, "no trace was given",
                "name a trace file, or give only --calibrate to measure this machine");
  }
  return options.json ? calibration_json(gpu.calibrate()) : calibration_text(gpu.calibrate());
}

std::string answer(Options options) {
  PlaceGpu gpu(options.device);
  if (options.trace.empty()) {
    return calibration_alone(options, gpu);
  }
  const std::string_view solver =
      placement::solver_named(options.text("--solver").value_or("lagrange")).name;
  placement::SolveOptions solving;
  solving.time_limit_s = options.number("--time-limit", solving.time_limit_s, 0, 1e6);
  solving.look_ahead = static_cast<std::size_t>(
      options.number("--look-ahead", static_cast<double>(solving.look_ahead), 0, 1000));
  const double time_scale = options.number("--time-scale", 1, 1e-6, 1e6);
  const double replay_s = options.number("--replay-time", 1, 0.5, 3600);
  if (options.page) {
    check_page(options);
  }

  traces::Imported source = traces::import_trace(options.trace, options.text("--profile"));
  for (const std::string& note : source.notes) {
    std::cerr << "warning: " << note << '\n';
  }
  if (source.trace && time_scale != 1) {
    source.trace = placement::scaled(std::move(*source.trace), {.time = time_scale});
    source.times = "predicted";
  }
  const auto saved = options.text("--save-trace");
  if (saved) {
    spare_inputs(options, "--save-trace", *saved);
    traces::write_native(*saved, traces::require_tensors(source, options.trace));
  }
  const bool plans = options.text("--capacity") || options.ablations || options.page ||
                     options.calibrate || options.replay;
  if (options.describe || (saved && !plans)) {
    return options.json ? description_json(source) : description_text(source);
  }

  const Trace& trace = traces::require_tensors(source, options.trace);
  if (options.calibrate) {
    fill_in(options, gpu.calibrate());
  }
  const Hardware hardware = hardware_for(options, source, trace);
  const Problem problem(trace, hardware.machine);
  const auto experiments =
      options.ablations ? ablations(problem, solving) : std::vector<placement::Experiment>();
  if (options.ablations && !options.page) {
    return ablations_answer(options, experiments);
  }
  const auto solve_with = [&](std::string_view name) {
    return replay::solve_duplex(problem, hardware.both_bytes_per_s, name, solving);
  };
  replay::Solved solved = solve_with(solver);
  PlacementReport report{source, solved.problem, std::move(solved.solution)};
  if (const auto l2 = options.text("--l2")) {
    report.l2 = for_flag("--l2", [&] { return l2_plan_for(*l2, trace); });
  }
  for (const std::string_view baseline : {"lru-prefetch", "lru", "fifo", "belady", "offload-all"}) {
    if (baseline == solver || problem.fits() || !(options.page || baseline.starts_with("lru"))) {
      continue;
    }
    try {
      report.baselines.push_back(solve_with(baseline).solution);
    } catch (const Error&) {
      std::cerr << "warning: the tiers are too small for " << baseline << " to compare with\n";
    }
  }
  if (options.replay) {
    gpu.run(problem, report.solution, replay_s);
    for (const placement::Solution& baseline : report.baselines) {
      gpu.run_if_possible(problem, baseline, replay_s);
    }
  }
  const std::string text =
      options.ablations ? ablations_answer(options, experiments)
      : options.json    ? with_findings_json(placement_json(report, options.detail), gpu.findings())
                        : with_findings_text(placement_text(report), gpu.findings());
  return options.page ? write_page(options, report, experiments, gpu.findings(), text) : text;
}

}  // namespace

void add_place(CLI::App& app) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(
      "place", "Decide which tensors stay on the GPU, and where the others go, from a trace");
  const auto value = [&](const std::string& flag, const std::string& type,
                         const std::string& help) {
    return command
        .add_option_function<std::string>(
            flag, [options, flag](const std::string& text) { options->values[flag] = text; }, help)
        ->type_name(type);
  };
  command
      .add_option("trace", options->trace,
                  "A cowatt trace or a PyTorch execution trace, gzipped or not")
      ->type_name("FILE");
  value("--profile", "FILE",
        "A torch.profiler trace or Nsight Systems export, for times and speeds");
  value("--capacity", "SIZE", "The GPU's memory: 40GiB, or 50% of the trace's peak");
  command
      .add_option("--tier", options->tiers,
                  "NAME:SIZE:BANDWIDTH[:out=BANDWIDTH][:both=BANDWIDTH][:latency=10us]\n"
                  "[:energy=100pJ/B]; repeats. BANDWIDTH is per direction, or 'measured'\n"
                  "to take it from --calibrate or the profile")
      ->type_name("TIER")
      ->allow_extra_args(false);
  CLI::Option* solver = value("--solver", "NAME",
                              "lagrange (the default), greedy or mip; or a baseline:\n"
                              "lru, fifo, belady, lru-prefetch or offload-all");
  value("--time-limit", "S", "For Cbc's search in mip (default 10)");
  value("--look-ahead", "N", "Kernels, for lru-prefetch (default 8)");
  value("--time-scale", "X", "Multiply the kernels' times, as for a faster or slower GPU");
  value("--busy-power", "W", "The GPU's watts while a kernel runs, for the energy (default 300)");
  value("--idle-power", "W", "And while none does (default 60)");
  CLI::Option* l2 = value("--l2", "SIZE:SIZE",
                          "Also choose what persists in L2: its size, and the most set aside");
  value("--save-trace", "FILE", "Write the trace in cowatt's format");
  CLI::Option* describe =
      command.add_flag("--describe", options->describe, "Only show what the files hold");
  CLI::Option* all =
      command.add_flag("--ablations", options->ablations,
                       "Compare all solvers, leave out each part, and vary capacity,\n"
                       "bandwidth, batch size and model size");
  all->excludes(describe, solver, l2);
  command
      .add_flag("--calibrate", options->calibrate,
                "Measure this GPU's links, memory and power; with a trace, plan with them")
      ->excludes(describe);
  CLI::Option* on_gpu =
      command
          .add_flag("--replay", options->replay,
                    "Run the plan and its baselines with real copies and stand-in kernels")
          ->excludes(describe, all);
  value("--replay-time", "S", "For each plan (default 1)")->needs(on_gpu);
  command
      .add_option("--device", options->device,
                  "For --calibrate and --replay: an index, a UUID, or sim. Default: 0")
      ->type_name("GPU");
  command
      .add_option("-o,--output,--html", options->page,
                  "Also write one HTML page, with charts, that opens offline")
      ->type_name("FILE")
      ->excludes(describe);
  CLI::Option* json = command.add_flag("--json", options->json, "Print JSON");
  command.add_flag("--detail", options->detail, "Add every decision and the timelines to the JSON")
      ->needs(json)
      ->excludes(all, describe);
  command.add_flag("--csv", options->csv, "Print the ablations as CSV")->needs(all)->excludes(json);
  command.footer(
      "Examples:\n"
      "  cowatt place step.json --capacity 40GiB --tier host:512GiB:15.75GB/s -o step.html\n"
      "  cowatt place step.json --capacity 50% --calibrate --replay\n"
      "  cowatt place et.json --profile profile.json --capacity 50% --ablations --csv");
  command.callback([options] { std::cout << answer(*options); });
}

}  // namespace cowatt::cli
