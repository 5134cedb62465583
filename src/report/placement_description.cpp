#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "core/text_file.hpp"
#include "report/placement_figures.hpp"
#include "report/placement_report.hpp"

namespace cowatt {
namespace {

using namespace placement_figures;
using placement::bytes_text;

std::string profile_lines(const traces::Profile& profile) {
  const std::vector<traces::KernelTotal> totals = traces::kernel_totals(profile);
  double total_s = 0;
  for (const traces::KernelTotal& total : totals) {
    total_s += total.time_s;
  }
  TextTable kernels({{"Kernel"}, {"Launches", kRight}, {"Time", kRight}, {"Share", kRight}});
  for (const traces::KernelTotal& total :
       std::span(totals).first(std::min(kMostRows, totals.size()))) {
    kernels.add_row({excerpt(total.name), std::to_string(total.launches), time_text(total.time_s),
                     percent(total.time_s, total_s)});
  }
  TextTable links({{"Link"}, {"Speed", kRight}, {"Latency", kRight}, {"From"}});
  for (const auto& [name, route] : {std::pair("host to GPU", traces::Route::to_gpu),
                                    {"GPU to host", traces::Route::from_gpu},
                                    {"peer", traces::Route::peer}}) {
    if (const auto speed = profile.links.speed(route)) {
      links.add_row({name, speed_text(speed->bytes_per_s), time_text(speed->latency_s),
                     count_of(speed->copies, speed->pageable ? "pageable transfer" : "transfer")});
    } else {
      links.add_row({name, "", "", "no transfer of 1 MiB or more"});
    }
  }
  return fmt::format("Profile: {} in {} on the busiest GPU (measured)\n\n{}{}",
                     count_of(profile.launches.size(), "kernel"), time_text(total_s),
                     totals.empty() ? "" : kernels.text() + '\n', links.text());
}

}  // namespace

std::string placement_figures::trace_lines(const traces::Imported& source, const Trace& trace) {
  std::string text = fmt::format(
      "Trace:  {}, {}; {} at the peak; {} of kernel time ({})\n",
      count_of(trace.kernels.size(), "kernel"), count_of(trace.tensors.size(), "tensor"),
      bytes_text(peak_bytes(trace)), time_text(compute_s(trace)), source.times);
  if (const auto& match = source.match) {
    text += fmt::format("Match:  {} of {} {} are in the profile", match->found, match->wanted,
                        source.format == "pytorch" ? "calls" : "kernels");
    if (match->launches > 0) {
      text += fmt::format("; {} of {} GPU launches joined to them", match->joined, match->launches);
    }
    text += '\n';
  }
  return text;
}

std::string description_text(const traces::Imported& source) {
  return fmt::format("Format: {}\n{}{}", source.format,
                     source.trace ? trace_lines(source, *source.trace) : "",
                     source.profile ? profile_lines(*source.profile) : "");
}

}  // namespace cowatt
