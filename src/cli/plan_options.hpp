#pragma once

#include <CLI/App.hpp>
#include <optional>
#include <string>
#include <vector>

#include "plan/strategy.hpp"

namespace cowatt::cli {

/// The flags of `cowatt plan` that choose how to plan, as typed.
class PlanOptions {
 public:
  /// This object must stay in place until `command` has been parsed.
  void add_to(CLI::App& command);

  // These throw an input error that names the option.

  /// One, or all of them.
  [[nodiscard]] std::vector<Strategy> strategies() const;
  [[nodiscard]] Partition partition() const { return parse_partition(partition_); }
  /// With no GPU yet.
  [[nodiscard]] Scope scope() const;
  [[nodiscard]] std::optional<double> memory_bytes() const;
  [[nodiscard]] std::optional<double> idle_power_w() const;

 private:
  std::string strategy_ = "optimal";
  std::string partition_ = "searched";
  std::string seed_ = "0";
  std::optional<std::string> max_group_;
  std::optional<std::string> memory_;
  std::optional<std::string> idle_power_;
};

}  // namespace cowatt::cli
