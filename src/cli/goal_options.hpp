#pragma once

#include <CLI/App.hpp>
#include <optional>
#include <string>
#include <vector>

#include "plan/goal.hpp"

namespace cowatt::cli {

/// --objective, --max-slowdown, --max-p99, --min-throughput and --work, as typed.
class GoalOptions {
 public:
  /// This object must stay in place until `command` has been parsed.
  void add_to(CLI::App& command);

  /// Throws an input error that names the option. Workload names are left for `validate` to check.
  [[nodiscard]] Goal goal() const;

 private:
  std::string objective_ = "energy";
  std::vector<std::string> max_slowdown_;
  std::vector<std::string> max_p99_;
  std::optional<std::string> min_throughput_;
  std::vector<std::string> work_;
};

}  // namespace cowatt::cli
