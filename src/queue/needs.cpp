#include "queue/needs.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "queue/family.hpp"

namespace cowatt::queue {
namespace {

/// For a job of which nothing is known, unless this queue's other jobs have taken more.
constexpr double kGuessBytes = 5 * 0x1p30;
constexpr double kGuessOfDevice = 0.25;
constexpr double kGuessHostBytes = 0.5 * 0x1p30;
/// Margins on a peak that was sampled: the same command's, and another's in its family.
constexpr double kOwnMargin = 1.05;
constexpr double kFamilyMargin = 1.25;

}  // namespace

std::string_view to_string(Basis basis) {
  constexpr std::array<std::string_view, 4> kNames{"guess", "family", "seen", "declared"};
  return kNames.at(static_cast<std::size_t>(basis));
}

void Profiles::learn(const JobRecord& record) {
  if (record.folder != folder_) {
    return;
  }
  const auto solo = record.alone && record.energy_j ? std::make_shared<const JobRecord>(record)
                                                    : std::shared_ptr<const JobRecord>();
  Known& own = commands_[fingerprint(record.command)];
  Known& family = families_[family_of(record.command)];
  // A command's newest peak replaces its earlier ones, but a family keeps its largest.
  own.memory_bytes = record.memory_bytes ? record.memory_bytes : own.memory_bytes;
  family.memory_bytes = std::max(family.memory_bytes, record.memory_bytes);
  for (Known* known : {&own, &family}) {
    known->whole = known->whole || record.memory_bytes.has_value();
    known->cores = record.cores ? record.cores : known->cores;
    known->host_bytes = std::max(known->host_bytes, record.host_memory_bytes.value_or(0));
    known->solo = solo ? solo : known->solo;
  }
}

void Profiles::glimpse(const std::string& family, double memory_bytes) {
  Known& known = families_[family];
  known.glimpsed = true;
  known.memory_bytes = std::max(known.memory_bytes.value_or(0), memory_bytes);
  if (memory_bytes > 0) {
    double& peak = glimpses_[family];
    glimpsed_bytes_ += std::max(0.0, memory_bytes - peak);
    peak = std::max(peak, memory_bytes);
  }
}

Needs Profiles::needs(const Entry& entry, double device_bytes) const {
  const double least_guess = std::min(kGuessBytes, kGuessOfDevice * device_bytes);
  const double usual =
      glimpses_.empty() ? 0 : glimpsed_bytes_ / static_cast<double>(glimpses_.size());
  Needs needs{.memory_bytes = std::max(least_guess, usual), .host_bytes = kGuessHostBytes};

  const auto adopt = [&](const Known& known, Basis basis, double margin) {
    if (known.memory_bytes) {
      needs.memory_bytes = std::max(margin * *known.memory_bytes, known.whole ? 0 : least_guess);
      needs.basis = basis;
    }
    needs.cores = known.cores.value_or(needs.cores);
    needs.host_bytes = known.host_bytes > 0 ? known.host_bytes : needs.host_bytes;
    if (known.solo) {
      needs.solo = known.solo;
      needs.solo_is_own = basis == Basis::seen;
    }
  };
  const auto family = families_.find(entry.family);
  if (family != families_.end()) {
    adopt(family->second, Basis::family, kFamilyMargin);
  }
  // A key begins with the fingerprint.
  const std::string_view print = std::string_view(entry.key).substr(0, entry.key.find('-'));
  if (const auto own = commands_.find(print); own != commands_.end()) {
    adopt(own->second, Basis::seen, kOwnMargin);
  }
  if (entry.job.memory_bytes) {
    needs.memory_bytes = *entry.job.memory_bytes;
    needs.basis = Basis::declared;
  } else {
    needs.memory_bytes = std::min(needs.memory_bytes, device_bytes);
  }
  needs.unproven =
      needs.basis < Basis::seen && (family == families_.end() || !family->second.glimpsed);
  return needs;
}

}  // namespace cowatt::queue
