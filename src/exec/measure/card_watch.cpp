#include "exec/measure/card_watch.hpp"

#include <algorithm>
#include <memory>

#include "exec/census.hpp"
#include "exec/measure/means.hpp"

namespace cowatt {
namespace {

/// The driver renews its readings no faster. A short run is looked at more often.
constexpr double kLookSpacingS = 0.1;
constexpr double kFirstLookSpacingS = 0.02;
constexpr double kPowerSpacingS = 0.01;
constexpr double kClockSpacingS = 0.5;
/// Counters are read in stretches, so that none can overflow and a failed read costs little.
constexpr double kCounterSpacingS = 10;
constexpr double kShortestCountS = 0.11;
/// The busy time is a mean over up to a second.
constexpr double kBusyMemoryS = 1.2;
constexpr double kLeastBusyPct = 5;

/// The card's activity over one run.
class Activity {
 public:
  Activity(Monitor& monitor, double began_s)
      : monitor_(monitor), looked_s_(began_s), observed_s_(began_s) {
    monitor_.sensors().start_counters();
    counting_s_ = monitor_.clock().now_s();
  }

  void look(double now_s, bool in_use) {
    busy_.add(monitor_.busy_pct(), now_s - looked_s_);
    looked_s_ = now_s;
    if (now_s >= observed_s_ + kClockSpacingS || in_use != was_in_use_) {
      const Observations seen = monitor_.sensors().observe();
      if (seen.core_mhz) {
        capped_.add(std::ranges::count(seen.throttle, "power_cap") > 0 ? 100 : 0,
                    now_s - observed_s_);
      }
      if (in_use) {
        core_mhz_.add(seen.core_mhz);
        mem_mhz_.add(seen.mem_mhz);
      }
      temperature_c_ = std::max(temperature_c_, seen.temperature_c);
      observed_s_ = now_s;
      was_in_use_ = in_use;
    }
    if (now_s >= counting_s_ + kCounterSpacingS) {
      counters_.add(monitor_.sensors().read_counters(), now_s - counting_s_);
      monitor_.sensors().start_counters();
      counting_s_ = now_s;
    }
  }

  [[nodiscard]] CardCost finish(double ended_s) {
    busy_.add(monitor_.busy_pct(), std::max(0.0, ended_s - looked_s_));
    if (ended_s >= counting_s_ + kShortestCountS) {
      counters_.add(monitor_.sensors().read_counters(), ended_s - counting_s_);
    }
    return {.power_limit_w = monitor_.sensors().power_limit_w(),
            .busy_pct = busy_.value(),
            .capped_pct = capped_.value(),
            .core_mhz = core_mhz_.value(),
            .mem_mhz = mem_mhz_.value(),
            .peak_temperature_c = temperature_c_,
            .counters = counters_.value()};
  }

 private:
  Monitor& monitor_;
  double looked_s_;
  double observed_s_;
  double counting_s_ = 0;
  bool was_in_use_ = false;
  Mean busy_;
  Mean capped_;
  Mean core_mhz_;
  Mean mem_mhz_;
  std::optional<double> temperature_c_;
  MeanCounters counters_;
};

}  // namespace

CardWatch::CardWatch(Monitor& monitor)
    : monitor_(monitor), energy_(monitor.clock(), monitor.sensors()) {}

Occupants CardWatch::occupants() {
  Occupants all{.processes = std::vector<GpuProcess>{}, .used_bytes = 0};
  const std::vector<Device>& devices = monitor_.info().devices;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (const auto processes = monitor_.processes(i); processes && all.processes) {
      all.processes->insert(all.processes->end(), processes->begin(), processes->end());
    } else {
      all.processes.reset();
    }
    if (const auto free_bytes = monitor_.free_bytes(i); free_bytes && all.used_bytes) {
      *all.used_bytes += devices[i].memory_bytes - *free_bytes;
    } else {
      all.used_bytes.reset();
    }
  }
  return all;
}

Tenancy::KinOf CardWatch::kin_to(int root) const {
  const bool same_numbers = monitor_.info().origin == Origin::simulated || sees_host_pids();
  return [root, same_numbers, census = std::shared_ptr<Census>()](int pid) mutable {
    if (!census) {
      census = std::make_shared<Census>();
    }
    if (census->name(pid).starts_with("nvidia-cuda-mps")) {
      return Kin::mps_server;
    }
    if (root != 0 && census->family(root).contains(pid)) {
      return Kin::own;
    }
    return same_numbers && pid > 1 && census->has(pid) ? Kin::foreign : Kin::unknown;
  };
}

void CardWatch::prepare() {
  Clock& clock = monitor_.clock();
  const double give_up_s = clock.now_s() + kBusyMemoryS;
  while (true) {
    tenancy_.emplace(occupants(), kin_to(0));
    hidden_tenant_ = !tenancy_->shared() && monitor_.busy_pct() >= kLeastBusyPct;
    if (!hidden_tenant_ || clock.now_s() >= give_up_s) {
      break;
    }
    clock.sleep_s(kLookSpacingS);
  }
  energy_.prepare(!tenancy_->shared() && !hidden_tenant_);
}

CardCost CardWatch::follow(const Running& run) {
  Clock& clock = monitor_.clock();
  Activity activity(monitor_, run.began_s);
  double look_s = run.began_s + kFirstLookSpacingS;
  while (!run.ends_within(energy_.integrates() ? kPowerSpacingS : look_s - clock.now_s())) {
    energy_.sample();
    if (const double now_s = clock.now_s(); now_s >= look_s) {
      const double elapsed_s = now_s - run.began_s;
      activity.look(now_s, tenancy_->see(elapsed_s, occupants(), kin_to(run.pid)));
      look_s = clock.now_s() + std::clamp(elapsed_s / 20, kFirstLookSpacingS, kLookSpacingS);
    }
  }
  const double ended_s = run.ended_s.get();
  energy_.sample();
  CardCost cost = activity.finish(ended_s);
  energy_.finish(run.began_s, ended_s, cost);
  // The list of processes may trail their ends.
  clock.sleep_until_s(ended_s + kLookSpacingS);
  cost.presence = tenancy_->finish(occupants());
  cost.presence.shared |= hidden_tenant_;
  if (!cost.presence.used && !cost.presence.shared && cost.busy_pct >= kLeastBusyPct) {
    cost.presence.peak_memory_bytes.reset();  // Kernels ran, so 0 cannot be right.
  }
  return cost;
}

}  // namespace cowatt
