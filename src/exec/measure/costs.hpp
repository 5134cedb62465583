#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/trial.hpp"
#include "device/monitor.hpp"
#include "exec/process.hpp"

namespace cowatt {

/// Who was on a card while a command ran.
struct Presence {
  /// Whether the command held memory there.
  bool used = false;
  /// Whether that rests on timing, because the driver's process numbers are not this host's.
  bool presumed = false;
  /// Whether another program computed there too, and whether one began to during the run.
  bool shared = false;
  bool joined = false;
  /// Whether a process of the command's stayed after it ended.
  bool left_behind = false;
  /// Whether the driver listed the card's processes.
  bool listed = true;
  std::optional<double> peak_memory_bytes;
  /// From the command's start until it first held memory there.
  std::optional<double> startup_s;
};

/// One card over one run. But for `presence`, the figures are the whole card's.
struct CardCost {
  Presence presence;
  std::optional<double> energy_j;
  EnergySource energy_source = EnergySource::unknown;
  /// Why there is no energy, or why it is not the counter's.
  std::string energy_note;
  /// Just before the run.
  std::optional<double> idle_power_w;
  std::optional<double> peak_power_w;
  std::optional<double> power_limit_w;
  /// The parts of the run in which any kernel ran, and in which the power limit held clocks down.
  std::optional<double> busy_pct;
  std::optional<double> capped_pct;
  /// Means while the command held memory.
  std::optional<double> core_mhz;
  std::optional<double> mem_mhz;
  std::optional<double> peak_temperature_c;
  Counters counters;
};

struct RunCost {
  double time_s = 0;
  Exit exit;
  /// Whether a signal asked for an end while it ran.
  bool interrupted = false;
  std::optional<double> peak_host_bytes;
  /// The CPU packages', whoever used them.
  std::optional<double> cpu_energy_j;
  /// In the order of `Measurement::cards`.
  std::vector<CardCost> cards;

  [[nodiscard]] bool complete() const { return exit.code == 0 && !interrupted; }
};

struct CommandCost {
  /// As a shell reads it.
  std::string command;
  /// Without warm-ups, but for one that failed.
  std::vector<RunCost> runs;
};

/// All that `cowatt measure` saw.
struct Measurement {
  /// None if only the CPU was measured.
  std::vector<CardInfo> cards;
  /// Whether the user chose them, so that they count even if a command leaves them unused.
  bool cards_named = false;
  std::string cpu_model;
  double host_cores = 0;
  /// Why the CPU's energy cannot be read, or "".
  std::string cpu_energy_lack;
  std::vector<CommandCost> commands;

  /// Of the GPUs' figures. The host's are always measured.
  [[nodiscard]] Origin origin() const {
    return cards.empty() ? Origin::measured : cards.front().origin;
  }
};

}  // namespace cowatt
