#pragma once

#include <string>
#include <vector>

namespace cowatt::cli {

struct ShareTableOptions {
  std::vector<int> shares_pct{10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 100};
  /// Empty to store nothing.
  std::string db;
};

/// Runs the canary at each share on each of `devices`, and prints the table. A canary that could
/// not run gets its row, and its error is thrown afterwards.
void print_share_table(const std::vector<std::string>& devices, const ShareTableOptions& options,
                       bool json);

}  // namespace cowatt::cli
