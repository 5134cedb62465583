#include "queue/entry.hpp"

#include <fmt/core.h>

#include <map>

#include "core/text.hpp"
#include "queue/family.hpp"

namespace cowatt::queue {

std::vector<Entry> make_entries(std::vector<Job> jobs) {
  std::vector<Entry> entries;
  entries.reserve(jobs.size());
  std::map<std::string, int> occurrences;
  for (Job& job : jobs) {
    const std::string text = job.text();
    const std::string print = fingerprint(text);
    entries.push_back({.job = std::move(job),
                       .number = entries.size() + 1,
                       .key = fmt::format("{}-{}", print, ++occurrences[print]),
                       .family = family_of(text)});
  }
  return entries;
}

}  // namespace cowatt::queue
