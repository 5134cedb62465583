#include "exec/canary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/clock.hpp"
#include "exec/canary_child.hpp"

namespace cowatt {
namespace {

struct Report {
  CanaryRun run;
  bool under_mps = false;
};

/// Empty until `output` holds the whole of the child's closing line.
std::optional<Report> report_in(const std::string& output) {
  Report report;
  std::istringstream lines(output.substr(0, output.rfind('\n') + 1));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kCanaryWrong)) {
      report.run.faults.push_back(line.substr(kCanaryWrong.size()));
    } else if (line.starts_with(kCanaryDone)) {
      std::istringstream fields(line.substr(kCanaryDone.size()));
      ShareCheck& check = report.run.check;
      if (fields >> check.shapes >> check.wrong_shapes >> report.run.sms >> report.under_mps) {
        return report;
      }
    }
  }
  return std::nullopt;
}

/// What a child that failed has said, as one line.
std::string last_words(const std::string& output) {
  constexpr std::size_t kMostBytes = 400;
  std::vector<std::string> lines;
  for (const std::string& line : split(output, '\n')) {
    if (!trim(line).empty()) {
      lines.emplace_back(trim(line));
    }
  }
  const std::string text = join(lines, " ");
  return text.empty() ? "it gave no reason"
                      : printable(text.substr(text.size() - std::min(text.size(), kMostBytes)));
}

}  // namespace

CanaryRun run_canary(const MpsDaemon& daemon, int share_pct) {
  if (share_pct < 1 || share_pct > 100) {
    throw Error(Fault::input, fmt::format("{} is no MPS share", share_pct),
                "give a percentage from 1 to 100");
  }
  const std::string name = fmt::format("the canary for an MPS share of {}%", share_pct);
  PipeEnds in = open_pipe();
  PipeEnds out = open_pipe();
  // In a session of its own, Ctrl-C does not kill it in mid-kernel.
  Process child({.words = {"/proc/self/exe", kCanaryCommand},
                 .variables = daemon.variables({.share_pct = share_pct}),
                 .descriptors = {{0, in.reading.number()},
                                 {1, out.writing.number()},
                                 {2, out.writing.number()}},
                 .own_session = true});
  out.writing = {};

  HostClock clock;
  const double end_s = clock.now_s() + kCanaryPatienceS;
  std::string output;
  const auto read_more = [&] {
    return clock.now_s() < end_s && out.reading.read_into(output, end_s - clock.now_s());
  };
  while (!report_in(output) && read_more()) {
  }
  std::optional<Report> report = report_in(output);
  // A process that cannot reach the daemon runs without it, and would pass at any share. The
  // daemon's list is the second witness: a daemon in another container knows other pids.
  const bool attached =
      report && (report->under_mps ||
                 daemon.control().state().value_or(MpsState{}).clients.contains(child.pid()));
  in.writing = {};
  const std::optional<Exit> exit = child.wait_for(end_s - clock.now_s());

  if (!exit) {
    const bool ended = end_safely(child, &daemon.control()).has_value();
    throw Error(Fault::workload, fmt::format("{} did not end in {:g} s", name, kCanaryPatienceS),
                ended ? "do not use this share"
                      : fmt::format("MPS still holds its process, {}; see whether nvidia-smi works",
                                    child.pid()));
  }
  if (exit->code != 0 || !report) {
    out.reading.read_into(output, 0);
    throw Error(Fault::machine,
                fmt::format("{} failed with status {}: {}", name, exit->code, last_words(output)),
                "do without MPS shares, or see 'cowatt doctor'");
  }
  if (!attached) {
    throw Error(Fault::machine, name + " ran outside MPS, so it shows nothing",
                "check that the MPS daemon serves this GPU and this user");
  }
  report->run.check.share_pct = share_pct;
  return report->run;
}

std::string canary_system(const MpsDaemon& daemon, const std::string& gpu_name,
                          const std::string& driver) {
  // The site's share tightens a client's, so the same number means other SMs under it.
  const auto imposed_pct = daemon.imposed_share_pct();
  return fmt::format("{}, driver {}, canary {}{}", gpu_name, driver, kCanaryVersion,
                     imposed_pct ? fmt::format(", within {:g}%", *imposed_pct) : "");
}

std::vector<ShareCheck> check_shares(const MpsDaemon& daemon, const std::string& gpu_name,
                                     const std::string& driver, std::span<const int> shares_pct,
                                     Store* store) {
  const std::string system = canary_system(daemon, gpu_name, driver);
  std::vector<ShareCheck> known;
  if (store != nullptr) {
    known = store->share_checks(system);
  }
  std::vector<ShareCheck> checks;
  for (const int share_pct : shares_pct) {
    auto found = std::ranges::find(known, share_pct, &ShareCheck::share_pct);
    if (found == known.end()) {
      found = known.insert(found, run_canary(daemon, share_pct).check);
      if (store != nullptr) {
        store->add_share_check(system, *found);
      }
    }
    checks.push_back(*found);
  }
  return checks;
}

}  // namespace cowatt
