#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/configuration.hpp"

namespace cowatt {

/// The fewest SMs that a GPU must have to hold `members`, on SMs of their own if `disjoint`.
[[nodiscard]] inline std::int64_t sms_needed(std::span<const Member> members, bool disjoint) {
  std::int64_t sms = 0;
  for (const Member& member : members) {
    sms = disjoint ? sms + member.sms : std::max<std::int64_t>(sms, member.sms);
  }
  return sms;
}

}  // namespace cowatt
