#include "meter/rapl.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt {
namespace {

namespace fs = std::filesystem;

/// No package draws this much. A fall that implies more is a reset, not a wrap.
constexpr double kMostPackageW = 2000;

std::string line_of(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

std::optional<double> joules_in(const fs::path& file) {
  const auto microjoules = parse_number(trim(line_of(file)));
  return microjoules && *microjoules >= 0 ? std::optional(*microjoules / 1e6) : std::nullopt;
}

}  // namespace

fs::path powercap_folder() {
  const char* given = std::getenv(kPowercapVariable);
  return given != nullptr && *given != '\0' ? given : "/sys/class/powercap";
}

Rapl::Rapl(const fs::path& folder) {
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure), end; !failure && at != end;
       at.increment(failure)) {
    // AMD's zones have this name too. A sub-zone has a second colon.
    const std::string zone = at->path().filename().string();
    if (zone.starts_with("intel-rapl:") && std::ranges::count(zone, ':') == 1 &&
        line_of(at->path() / "name").starts_with("package")) {
      packages_.push_back(
          {at->path() / "energy_uj", joules_in(at->path() / "max_energy_range_uj").value_or(0)});
    }
  }
  if (packages_.empty()) {
    lack_ = fmt::format("{} has no RAPL zone, as in most virtual machines and containers",
                        display_name(folder));
  } else if (!std::ranges::all_of(packages_, [](const Package& one) {
               return joules_in(one.counter).has_value();
             })) {
    lack_ = fmt::format("RAPL is unreadable; allow it with 'sudo chmod a+r {}'",
                        display_name(folder / "intel-rapl:*/energy_uj"));
  }
}

void Rapl::start(double now_s) {
  sum_j_ = lack_.empty() ? std::optional(0.0) : std::nullopt;
  last_s_ = now_s;
  for (Package& package : packages_) {
    const auto reading_j = joules_in(package.counter);
    package.last_j = reading_j.value_or(0);
    sum_j_ = reading_j ? sum_j_ : std::nullopt;
  }
}

std::optional<double> Rapl::energy_j(double now_s) {
  for (Package& package : packages_) {
    const auto reading_j = sum_j_ ? joules_in(package.counter) : std::nullopt;
    if (!reading_j) {
      return sum_j_ = std::nullopt;
    }
    double rise_j = *reading_j - package.last_j;
    if (rise_j < 0) {
      rise_j += package.range_j;
      if (rise_j < 0 || rise_j > kMostPackageW * std::max(now_s - last_s_, 0.1)) {
        return sum_j_ = std::nullopt;
      }
    }
    *sum_j_ += rise_j;
    package.last_j = *reading_j;
  }
  last_s_ = now_s;
  return sum_j_ > 0 ? sum_j_ : std::nullopt;
}

}  // namespace cowatt
