#include "cli/grid_options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <iostream>

#include "cli/parsed_option.hpp"

namespace cowatt::cli {
namespace {

StartReport report(GridFile grid, const StartQuestion& question) {
  for (const std::string& warning : grid.warnings) {
    std::cerr << "warning: " << warning << '\n';
  }
  return {.kind = grid.series.kind,
          .column = std::move(grid.column),
          .question = question,
          .advice = advise_start(grid.series, question),
          .warnings = std::move(grid.warnings)};
}

}  // namespace

CLI::Option* GridOptions::add_to(CLI::App& command) {
  CLI::Option* grid =
      command.add_option("--grid", file_, "A table of times and carbon intensities or prices")
          ->type_name("G.csv");
  for (CLI::Option* option : {
           command
               .add_option("--deadline", deadline_,
                           "When the run must have ended: a time, or a span such as 12h")
               ->type_name("T"),
           command.add_option("--column", format_.column, "The grid's column of values")
               ->type_name("NAME"),
           command.add_option("--time-column", format_.time_column, "Its column of times")
               ->type_name("NAME"),
           command
               .add_option("--unit", format_.unit,
                           "Of its values, such as g/kWh, lb/MWh or EUR/MWh")
               ->type_name("UNIT"),
           add_parsed(command, "--timezone", "ZONE",
                      "Of times that state none: local, +05:30, Europe/Berlin. Default: UTC",
                      [this](const std::string& text) { format_.zone = TimeZone(text); }),
           add_parsed(command, "--date-order", "dmy|mdy", "Of dates such as 04/05/2026",
                      [this](const std::string& text) {
                        constexpr std::array<std::string_view, 2> kOrders{"dmy", "mdy"};
                        format_.date_order =
                            static_cast<DateOrder>(parse_choice(text, kOrders, "date order"));
                      }),
       }) {
    option->needs(grid);
  }
  return grid;
}

double GridOptions::instant_of(const std::string& text) const {
  const auto first = parse_time(text, format_.date_order.value_or(DateOrder::day_first));
  const auto second = parse_time(text, format_.date_order.value_or(DateOrder::month_first));
  const auto time = first ? first : second;
  const auto instants =
      time ? format_.zone.value_or(TimeZone()).instants(*time) : std::vector<double>();
  if (instants.empty() || (first && second && first != second)) {
    throw Error(Fault::input, fmt::format("'{}' is not one date and time", excerpt(text)),
                "write it as 2026-05-04T18:00Z or 2026-05-04T20:00+02:00; a --deadline may also "
                "be a span such as 12h");
  }
  if (!time->offset_s && !format_.zone) {
    std::cerr << fmt::format("warning: '{}' is read as UTC; --timezone changes that\n",
                             excerpt(text));
  }
  return instants.front();
}

std::optional<double> GridOptions::deadline_from(double earliest_s) const try {
  if (deadline_.empty()) {
    return std::nullopt;
  }
  const bool is_span = deadline_.find_first_of("-/:") == std::string::npos &&
                       !parse_time(deadline_, DateOrder::day_first);
  return is_span ? earliest_s + parse_span(deadline_) : instant_of(deadline_);
} catch (const Error& error) {
  throw error.at("--deadline");
}

StartReport GridOptions::advise(double duration_s, const std::string& after) const {
  GridFile grid = read_grid_file(file_, format_);
  double earliest_s = grid.series.periods.front().start_s;
  if (!after.empty()) {
    earliest_s = lower(after) == "now" ? unix_time_s() : instant_of(after);
  } else if (unix_time_s() >= grid.series.periods.back().end_s) {
    grid.warnings.emplace_back("the whole series lies in the past, so this is hindsight");
  } else if (unix_time_s() > earliest_s) {
    grid.warnings.emplace_back("starts in the past are left out; --after changes that");
    earliest_s = unix_time_s();
  }
  return report(std::move(grid), {.duration_s = duration_s,
                                  .earliest_s = earliest_s,
                                  .deadline_s = deadline_from(earliest_s)});
}

StartReport GridOptions::advise_from_now(std::optional<double> duration_s) const {
  GridFile grid = read_grid_file(file_, format_);
  const double earliest_s = unix_time_s();
  const std::optional<double> deadline_s = deadline_from(earliest_s);
  if (!duration_s) {
    duration_s = deadline_s ? std::clamp(*deadline_s - earliest_s, 1.0, 3600.0) : 3600;
    grid.warnings.push_back(fmt::format(
        "the run's length is unknown and taken as {}, so it may end late; give it with --hours",
        duration_text(*duration_s)));
  }
  return report(std::move(grid), {.duration_s = *duration_s,
                                  .earliest_s = earliest_s,
                                  .deadline_s = deadline_s,
                                  .may_start_at_once = true});
}

}  // namespace cowatt::cli
