#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "core/trial.hpp"
#include "device/clock_control.hpp"
#include "device/monitor.hpp"
#include "exec/process.hpp"
#include "meter/window.hpp"
#include "workloads/workload.hpp"

namespace cowatt::tune {

/// What is tuned, set up on its card. A trial that is not valid is thrown as an error.
class Subject {
 public:
  virtual ~Subject() = default;

  [[nodiscard]] virtual const Configuration& configuration() const = 0;
  /// The card itself if it is simulated, or else null.
  [[nodiscard]] virtual ClockControl* simulated_control() = 0;

  /// Brings the card to a working temperature, and returns a trial of each member of a group alone.
  [[nodiscard]] virtual std::vector<Trial> prepare() = 0;
  /// At whatever setting is in force.
  [[nodiscard]] virtual Trial measure() = 0;
};

struct GroupOptions {
  /// On plain streams, or else on green contexts where the card has them.
  bool streams = false;
  /// SMs in the order of the workloads; the nearest split on offer is taken. Empty for an even one.
  std::vector<int> split;
  WindowRules window;
};

/// One workload alone, or several together. `device` is a UUID or "sim".
[[nodiscard]] std::unique_ptr<Subject> set_up_workloads(const std::string& device,
                                                        std::vector<Workload> workloads,
                                                        const GroupOptions& options,
                                                        const std::atomic<bool>* cancelled);

/// A program, of which one run is the unit of work. Its output goes to stderr.
[[nodiscard]] std::unique_ptr<Subject> set_up_command(std::unique_ptr<Monitor> monitor,
                                                      std::vector<std::string> words);

}  // namespace cowatt::tune
