#pragma once

#include <map>
#include <string>
#include <string_view>

#include "device/clock.hpp"
#include "study/options.hpp"

namespace cowatt {

/// Thrown instead of starting a step that would end after the study's deadline.
struct OutOfTime {};

/// Keeps a study's time: it forecasts what is left, reports progress and holds the deadline. Costs
/// are nominal seconds, which it scales by how long steps have really taken.
class Pacer {
 public:
  Pacer(Clock& clock, const StudyOptions& options, const StudyListener& listener)
      : clock_(clock),
        deadline_s_(options.deadline_s),
        listener_(listener),
        began_s_(clock.now_s()) {}

  /// Sets what is still to come in `stage`.
  void expect(std::string_view stage, double cost_s) { expected_s_[std::string(stage)] = cost_s; }

  /// Announces a step, and counts the one before it as done.
  void begin(std::string_view stage, const std::string& activity, double cost_s);

 private:
  Clock& clock_;
  std::optional<double> deadline_s_;
  const StudyListener& listener_;
  double began_s_;
  double nominal_s_ = 0;
  double fraction_ = 0;
  std::map<std::string, double> expected_s_;
};

}  // namespace cowatt
