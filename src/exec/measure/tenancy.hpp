#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "exec/measure/costs.hpp"

namespace cowatt {

/// What the driver tells of a card at one moment.
struct Occupants {
  std::optional<std::vector<GpuProcess>> processes;
  std::optional<double> used_bytes;
};

/// What a process on a card is to the command.
enum class Kin { own, mps_server, foreign, unknown };

/// Tells a command's use of a card from others'. A process whose number means nothing here, as in
/// a container, is presumed the command's if it comes after the start and is gone by the end. If
/// the driver lists none, the same goes for the memory in use.
class Tenancy {
 public:
  using KinOf = std::function<Kin(int pid)>;

  Tenancy(const Occupants& before, const KinOf& kin_of);

  [[nodiscard]] bool shared() const { return presence_.shared; }
  /// Returns whether the command holds memory now. `kin_of` is asked once for each process.
  bool see(double elapsed_s, const Occupants& now, const KinOf& kin_of);
  [[nodiscard]] Presence finish(const Occupants& after) const;

 private:
  [[nodiscard]] std::vector<GpuProcess> newcomers(const Occupants& now) const;
  [[nodiscard]] double rise_bytes(const Occupants& now) const;

  /// Some sandboxes give every process the same number.
  std::multiset<int> earlier_;
  std::optional<double> earlier_bytes_;
  std::map<int, Kin> kin_;
  Presence presence_;
  std::size_t most_unknown_ = 0;
  double peak_listed_bytes_ = 0;
  double peak_rise_bytes_ = 0;
};

}  // namespace cowatt
