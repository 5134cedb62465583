#include "queue/station_mps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/error.hpp"
#include "exec/canary.hpp"

namespace cowatt::queue {
namespace {

/// Each check takes three commands of about 4 ms.
constexpr double kUnprovenCheckS = 0.3;
constexpr double kRoutineCheckS = 2;
/// After a fault: until clients that have not ended are ended, and until the site's is given up.
constexpr double kClientsPatienceS = 5;
constexpr double kSitePatienceS = 30;

}  // namespace

StationMps::StationMps(const CardInfo& card, const Device& device, const Options& options, Say warn)
    : card_(card),
      uuid_(device.uuid),
      options_(options),
      warn_(std::move(warn)),
      enabled_(options.mechanism ? options.mechanism == Mechanism::mps
                                 : !device.mig() && card.origin != Origin::simulated) {
  site_ = enabled_ && site_mps();
}

void StationMps::give_up(const Error& error) {
  if (options_.mechanism) {
    throw error;
  }
  enabled_ = false;
  daemon_.reset();
  warn_(fmt::format("{}, so jobs are time-sliced, which saves less", error.what()));
}

const MpsDaemon* StationMps::daemon_for(const MpsClient& client, bool exclusive) {
  if (enabled_ && exclusive && !site_ && !client.share_pct && !client.memory_limit_bytes) {
    close();
    return nullptr;
  }
  if (enabled_ && !daemon_) {
    try {
      daemon_.emplace(uuid_);
    } catch (const Error& error) {
      give_up(error);
    }
  }
  return daemon_ ? &*daemon_ : nullptr;
}

void StationMps::close() {
  if (!site_) {
    daemon_.reset();
    faulted_since_s_.reset();
    distrusted_ = false;
    silences_ = 0;
  }
}

void StationMps::vet_shares(std::set<int> shares_pct, Store* store) {
  const bool needed = site_ || !shares_pct.empty() || options_.mechanism;
  const MpsDaemon* daemon = needed ? daemon_for({}, false) : nullptr;
  if (daemon == nullptr) {
    return;
  }
  const auto imposed_pct = daemon->imposed_share_pct();
  if (imposed_pct) {
    shares_pct.insert(100);
  }
  if (options_.mps_shares && store != nullptr && !shares_pct.empty()) {
    warn_(kCanaryWarning);
    const std::vector<int> shares(shares_pct.begin(), shares_pct.end());
    for (const ShareCheck& check : check_shares(*daemon, card_.name, card_.driver, shares, store)) {
      if (check.passed()) {
        safe_shares_.insert(check.share_pct);
      } else {
        warn_(fmt::format("a share of {}% gave wrong results on this GPU, and is not used",
                          check.share_pct));
      }
    }
  }
  if (imposed_pct && !safe_shares_.contains(100)) {
    give_up({Fault::machine,
             fmt::format(
                 "the site's MPS daemon imposes a share of {:g}%, which has not passed the canary",
                 *imposed_pct),
             "give --mps-shares to test it, or --mechanism timeslice"});
  }
}

MpsClient StationMps::vetted(MpsClient wanted) const {
  if (wanted.share_pct && !safe_shares_.contains(*wanted.share_pct)) {
    wanted.share_pct.reset();
  }
  return wanted;
}

void StationMps::watch(std::span<Attempt* const> residents, double now_s, bool at_once) {
  const auto unproven = [](const Attempt* one) {
    return one->around.under_mps && one->on_gpu && !one->attached && one->checks_unattached < 3;
  };
  if (distrusted_ && residents.empty()) {
    close();
  }
  const bool eager =
      recovering() || silences_ > 0 || std::ranges::any_of(residents, [&](const Attempt* one) {
        return unproven(one) || (one->unidentified && !one->attached);
      });
  if (!daemon_ || (!at_once && now_s < watched_s_ + (eager ? kUnprovenCheckS : kRoutineCheckS))) {
    return;
  }
  watched_s_ = now_s;
  const std::optional<MpsState> state = daemon_->control().state();
  silences_ = state ? 0 : silences_ + 1;
  if (state) {
    for (Attempt* one : residents) {
      one->attached = one->attached || std::ranges::any_of(one->pids, [&](int pid) {
                        return state->clients.contains(pid);
                      });
      if (unproven(one) && ++one->checks_unattached == 3) {
        warn_(fmt::format("MPS does not list '{}' among its clients, so it may be time-sliced",
                          one->entry->job.label()));
      }
    }
  }
  if (state ? state->faulted : silences_ > 1) {
    recover(residents, state, now_s);
  } else if (state) {
    faulted_since_s_.reset();
  }
}

void StationMps::recover(std::span<Attempt* const> residents, const std::optional<MpsState>& state,
                         double now_s) {
  if (!faulted_since_s_) {
    faulted_since_s_ = now_s;
    warn_(state ? "a GPU fault has reached all clients of MPS" : "the MPS daemon does not answer");
  }
  const double faulted_s = now_s - *faulted_since_s_;
  for (Attempt* one : residents) {
    one->around.server_fault = one->around.under_mps;
    const bool client = state && std::ranges::any_of(one->pids, [&](int pid) {
                          return state->clients.contains(pid);
                        });
    if (client && faulted_s > kClientsPatienceS) {
      one->keeper->stop(State::failed);
    }
  }
  if (site_) {
    if (residents.empty() && faulted_s > kSitePatienceS) {
      faulted_since_s_.reset();
      give_up({Fault::machine, "the site's MPS daemon has not recovered",
               "tell its administrator, or give --mechanism timeslice"});
    }
  } else if (residents.empty()) {
    close();
  } else if (state && state->clients.empty()) {
    daemon_->renew_servers();
  }
}

}  // namespace cowatt::queue
