#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "placement/plan.hpp"

namespace cowatt::placement {

/// Which tensors may leave and where to, before any timing. It never overfills a tier.
class Selection {
 public:
  /// Lower values are taken first.
  using Preference = std::function<double(std::size_t gap)>;

  /// Keeps everything.
  explicit Selection(const Problem& problem);

  /// Takes over the choices and ranks of a plan with the same gaps, as far as they are possible
  /// here. A tensor whose tier is missing or full goes to another.
  void adopt(const Plan& plan);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] bool kept(std::size_t gap) const { return plan_[gap].stays(); }
  /// Per kernel, if every chosen tensor is away for its whole gap.
  [[nodiscard]] const Levels<std::int64_t>& room() const { return room_; }
  [[nodiscard]] Levels<std::int64_t>::Point tightest() const;

  void keep(std::size_t gap);
  /// These apply to a gap that is kept, written back or not, and do nothing and return false where
  /// they cannot.
  bool move(std::size_t gap, std::size_t tier);
  bool move_to_fastest(std::size_t gap);
  bool recompute(std::size_t gap);
  bool write_back(std::size_t gap, std::size_t tier);
  /// Moves it, or else recomputes it.
  bool evict(std::size_t gap) { return move_to_fastest(gap) || recompute(gap); }

  /// Among copies that wait for a link out, the lowest rank goes first. At the outset that is the
  /// one needed last.
  void set_rank(std::size_t gap, std::size_t rank) { plan_[gap].out_rank = rank; }

  /// With n tiers: a move to tier `way`, recomputing for n, or a write-back to tier `way` - n - 1.
  bool choose(std::size_t gap, std::size_t way);

  /// Evicts further tensors until every kernel has room. False if that fails.
  bool repair(const Preference& preference);

 private:
  [[nodiscard]] bool has_room(std::size_t gap, std::size_t tier) const;
  bool set(std::size_t gap, Action action, std::size_t tier);
  void account(std::size_t gap, std::int64_t sign);

  const Problem* problem_;
  Plan plan_;
  Levels<std::int64_t> room_;
  std::vector<Levels<std::int64_t>> tier_room_;
  /// Per gap, how many recomputed tensors need it.
  std::vector<std::size_t> needed_;
};

}  // namespace cowatt::placement
