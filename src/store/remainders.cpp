#include "store/remainders.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include "core/sms_needed.hpp"

namespace cowatt {
namespace {

/// On Hopper and later the driver cuts groups in multiples of this many SMs.
constexpr int kGroupSms = 8;

bool is_no_group(const Member& member) { return member.sms % kGroupSms != 0; }

/// The fewest SMs that a GPU must have to run `trial`.
std::int64_t implied_sms(const Trial& trial) {
  const bool disjoint = trial.configuration.mechanism == Mechanism::green;
  const std::int64_t sms = sms_needed(trial.configuration.members, disjoint);
  return std::max<std::int64_t>(sms, trial.environment.gpu_sms);
}

}  // namespace

void infer_remainders(std::span<Trial> trials) {
  std::map<std::string, std::int64_t> whole_sms;
  for (const Trial& trial : trials) {
    std::int64_t& sms = whole_sms[trial.configuration.gpu];
    sms = std::max(sms, implied_sms(trial));
  }
  for (Trial& trial : trials) {
    Configuration& configuration = trial.configuration;
    const std::int64_t whole =
        trial.environment.gpu_sms > 0 ? trial.environment.gpu_sms : whole_sms[configuration.gpu];
    const bool partitioned =
        configuration.mechanism == Mechanism::green ||
        (configuration.mechanism == Mechanism::solo && configuration.members.front().sms < whole);
    // Several odd counts show a card with finer groups, where the counts say nothing.
    if (partitioned && std::ranges::count_if(configuration.members, is_no_group) == 1) {
      std::ranges::find_if(configuration.members, is_no_group)->remainder = true;
    }
  }
}

}  // namespace cowatt
