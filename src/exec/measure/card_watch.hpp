#pragma once

#include <future>
#include <optional>
#include <string>

#include "exec/measure/run_energy.hpp"
#include "exec/measure/tenancy.hpp"

namespace cowatt {

/// A run in progress.
struct Running {
  int pid = 0;
  double began_s = 0;
  /// Ready once it has ended.
  std::shared_future<double> ended_s;

  /// Returns early, and true, if the run has ended.
  [[nodiscard]] bool ends_within(double seconds) const {
    return ended_s.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
  }
};

/// Samples one card while commands run. Each call blocks, so each card needs a thread.
class CardWatch {
 public:
  explicit CardWatch(Monitor& monitor);

  [[nodiscard]] std::string energy_lack() const { return energy_.lack(); }

  /// Returns when the next run may start.
  void prepare();
  /// Returns shortly after the run's end.
  [[nodiscard]] CardCost follow(const Running& run);

 private:
  [[nodiscard]] Occupants occupants();
  /// Without a command, `root` is 0.
  [[nodiscard]] Tenancy::KinOf kin_to(int root) const;

  Monitor& monitor_;
  RunEnergy energy_;
  std::optional<Tenancy> tenancy_;
  /// Whether kernels ran before the command, though the driver listed nobody.
  bool hidden_tenant_ = false;
};

}  // namespace cowatt
