#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "exec/measure/card_watch.hpp"
#include "exec/measure/signal_relay.hpp"
#include "meter/rapl.hpp"

namespace cowatt {

/// Runs commands one at a time, and measures what each costs. It handles signals while it lives.
class CommandMeter {
 public:
  /// `monitors` must outlive it. Throws a machine error if there are some, and none has a sensor
  /// for energy or power.
  CommandMeter(std::span<const std::unique_ptr<Monitor>> monitors, Rapl rapl);

  /// A measurement of no command yet.
  [[nodiscard]] Measurement blank() const;

  /// Empty if a signal came before it could start. For `is_shell` see `SignalRelay::start`.
  [[nodiscard]] std::optional<RunCost> run(const Launch& launch, bool is_shell);

 private:
  /// Keeps RAPL from wrapping unseen. Returns the most memory that the run's processes held.
  [[nodiscard]] std::optional<double> follow_host(const Running& run);

  SignalRelay relay_;
  HostClock clock_;
  std::vector<CardInfo> cards_;
  std::vector<std::unique_ptr<CardWatch>> watches_;
  std::mutex rapl_mutex_;
  Rapl rapl_;
};

}  // namespace cowatt
