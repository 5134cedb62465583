#pragma once

#include <chrono>
#include <thread>

namespace cowatt {

/// Monotonic time in seconds from an arbitrary start.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual double now_s() = 0;
  /// Returns at once if `seconds` is not positive.
  virtual void sleep_s(double seconds) = 0;

  void sleep_until_s(double time_s) { sleep_s(time_s - now_s()); }
};

/// The host's clock. All instances agree, and any thread may use one.
class HostClock final : public Clock {
 public:
  [[nodiscard]] double now_s() override {
    return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  void sleep_s(double seconds) override { std::this_thread::sleep_for(Seconds(seconds)); }

 private:
  using Seconds = std::chrono::duration<double>;
};

}  // namespace cowatt
