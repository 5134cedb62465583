#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/grid_options.hpp"
#include "queue/account.hpp"

namespace cowatt::cli {

/// `run --grid`: holds a queue back until its best start.
class RunStart {
 public:
  /// This object must stay in place until `command` has been parsed.
  void add_to(CLI::App& command);

  /// Chooses the start and, unless `dry_run`, waits for it. `preview` is a dry run of the queue.
  /// A signal to end the program ends the wait with an error. Does nothing without --grid.
  void await(const std::function<queue::Account()>& preview, bool dry_run);

  /// What `run` prints, with the start that was chosen.
  [[nodiscard]] std::string add_start(const std::string& output, bool json) const;

 private:
  GridOptions grid_;
  std::optional<double> hours_;
  std::optional<StartReport> report_;
};

}  // namespace cowatt::cli
