#pragma once

#include <stdexcept>
#include <string>

namespace cowatt {

/// Who has to act on an error. The values are the program's exit statuses.
enum class Fault { workload = 1, input = 2, machine = 3, interrupted = 130 };

/// A failure that a user can act on: `what()` is the cause, with its place, and `remedy()` says
/// what to do. Neither starts with a capital or ends with a full stop.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& cause, const std::string& remedy)
      : std::runtime_error(cause), fault_(fault), remedy_(remedy) {}

  [[nodiscard]] Fault fault() const noexcept { return fault_; }
  [[nodiscard]] std::string remedy() const { return remedy_.what(); }

  /// The same error with `place` in front of its cause.
  [[nodiscard]] Error at(const std::string& place) const {
    return {fault_, place + ": " + what(), remedy()};
  }

 private:
  Fault fault_;
  std::runtime_error remedy_;  // Unlike a string, it is copied without throwing.
};

}  // namespace cowatt
