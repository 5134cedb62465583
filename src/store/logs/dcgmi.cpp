#include <fmt/core.h>

#include <algorithm>

#include "core/escapes.hpp"
#include "core/table_reader.hpp"
#include "core/text.hpp"
#include "store/logs/power_log.hpp"

namespace cowatt::logs {
namespace {

std::vector<std::string> words_of(std::string_view line) {
  std::string spaced = without_escapes(line);
  std::ranges::replace(spaced, '\t', ' ');
  // The two bytes of a no-break space, as in a log that was pasted from a page.
  for (std::size_t at = 0; (at = spaced.find("\u00a0", at)) != std::string::npos;) {
    spaced.replace(at, 2, "  ");
  }
  std::vector<std::string> words = split(spaced, ' ');
  std::erase(words, "");
  return words;
}

/// The aligned text as a table with tabs, line for line, so that errors name the right place.
/// Lines of units, of MIG instances and of other programs' output become blank.
std::string as_table(const std::string& name, std::string_view text) {
  std::string table;
  std::vector<std::string> header;
  std::string above;
  for (CsvScanner lines(text, ','); !lines.done(); table += '\n') {
    const std::size_t end = lines.rest().find_first_of("\r\n");
    const std::size_t line = lines.line();
    std::vector<std::string> words = words_of(lines.rest().substr(0, end));
    lines.skip_line();
    if (words.size() > 1 && words[0] == "#") {
      words.erase(words.begin());
    }
    // A logger that was killed leaves its last line unfinished.
    if (words.size() < 2 || (end == std::string_view::npos &&
                             (words.size() <= header.size() || seems_cut(words.back(), above)))) {
      continue;
    }
    if (words[0] == "Entity" || words[0] == "#Entity") {
      if (!header.empty() && header != words) {
        throw Error(Fault::input, fmt::format("{}, line {}: the columns change", name, line),
                    "keep one run of dcgmi dmon in a file");
      }
      header = words;
      table += join(words, "\t");
    } else if (words[0] == "GPU" && parse_integer(words[1])) {
      if (header.empty()) {
        throw Error(Fault::input,
                    fmt::format("{}, line {}: a sample before any header", name, line),
                    "put the header '#Entity ...' first, with nothing before it on its line");
      }
      if (words.size() != header.size() + 1) {
        throw Error(Fault::input,
                    fmt::format("{}, line {}: {} where the header has {}", name, line,
                                count_of(words.size() - 2, "value"), header.size() - 1),
                    "log only fields that are numbers, and let nothing else write to the file");
      }
      table += join(std::span(words).subspan(1), "\t");
      above = words.back();
    }
  }
  return table;
}

}  // namespace

bool is_dcgmi(std::string_view text) {
  const std::string_view start = text.substr(0, 65536);
  for (const std::string mark : {"#Entity", "# Entity"}) {
    for (const char* blank : {" ", "\t", "\u00a0"}) {
      if (start.find(mark + blank) != std::string_view::npos) {
        return true;
      }
    }
  }
  return false;
}

Log parse_dcgmi(const std::string& name, std::string_view text) {
  const std::string tabbed = as_table(name, text);
  const TableLayout layout{.required = {"entity", "power|totec"}};
  try {
    static_cast<void>(find_header(tabbed, layout.required));
  } catch (const Error& error) {
    throw Error(Fault::input, fmt::format("{}: {}", name, error.what()),
                "log the power and the energy, with nothing before a line: dcgmi dmon -e 155,156");
  }
  const Table table(name, tabbed, layout);
  Log log{.name = name, .tool = "dcgmi dmon"};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto number = [&](std::string_view key, double factor = 1) -> std::optional<double> {
      const auto column = table.column(key);
      const auto value = column ? reading_at(table, row, *column, key) : std::nullopt;
      return value ? std::optional(*value * factor) : std::nullopt;
    };
    log.gpu({table.text(row, 0)})
        .samples.push_back({.line = table.line(row),
                            .power_w = number("power"),
                            .counter_j = number("totec", 1e-3),
                            .busy_pct = number("gputl") ? number("gputl") : number("gract", 100),
                            .observations = {.core_mhz = number("smclk"),
                                             .mem_mhz = number("mmclk"),
                                             .temperature_c = number("tmptr")},
                            .counters = {.sm_pct = number("smact", 100),
                                         .occupancy_pct = number("smocc", 100),
                                         .dram_pct = number("drama", 100),
                                         .tensor_pct = number("tenso", 100),
                                         .fp32_pct = number("fp32a", 100),
                                         .fp64_pct = number("fp64a", 100)}});
  }
  return log;
}

}  // namespace cowatt::logs
