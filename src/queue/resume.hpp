#pragma once

#include <deque>
#include <span>
#include <vector>

#include "queue/journal.hpp"
#include "queue/options.hpp"

namespace cowatt::queue {

struct Agenda {
  std::deque<Entry*> waiting;
  /// Jobs of an earlier run that are still going. The records are the journal's.
  std::vector<std::pair<Entry*, const Record*>> running;
};

/// Gives `entries` the results that `journal` has of them, and says what is left to do.
[[nodiscard]] Agenda take_up(std::span<Entry> entries, Journal& journal, const Options& options);

/// How many of the journal's jobs are still going.
[[nodiscard]] std::size_t count_running(Journal& journal);

/// Whether a job whose last attempt has just ended is to be tried again.
[[nodiscard]] bool has_retry(const Entry& entry, const Options& options);

}  // namespace cowatt::queue
