#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/trace.hpp"
#include "placement/levels.hpp"
#include "placement/machine.hpp"

namespace cowatt::placement {

/// The kernels between two uses of a tensor, during which it may be away from the GPU.
///
/// Position p is the moment at which kernel p is due: when the one before it ends. With n kernels,
/// positions from n on lie in the next step.
struct Gap {
  std::size_t tensor = 0;
  std::int64_t bytes = 0;
  /// The first kernel that does not use the tensor, below n, and the one that uses it again.
  std::size_t first = 0;
  std::size_t next = 0;
  /// The tensor's gap before this one, maybe in the step before, if nothing wrote to it since.
  std::size_t previous = kNone;
  /// Persistent and never written, so that one copy in a tier serves for ever.
  bool read_only = false;

  /// The kernel that can make the tensor again just before `next`, if there is one.
  std::size_t producer = kNone;
  /// The producer's other outputs, which take memory while it runs again.
  std::int64_t scratch_bytes = 0;
  /// The gaps that the producer's reads are in at `next`.
  std::vector<std::size_t> needs;
};

/// A persistent tensor that no kernel uses, and the tier that holds it for good.
struct Parked {
  std::size_t tensor = 0;
  std::size_t tier = 0;
};

/// A trace on a machine, cut into gaps. A trace has the same gaps on every machine, so a plan for
/// one can start the search on another. Treat the fields as read-only.
struct Problem {
  /// Throws an input error if either is invalid, or if a kernel's own tensors do not fit.
  Problem(Trace step, Machine hardware);

  [[nodiscard]] std::size_t kernels() const { return trace.kernels.size(); }
  [[nodiscard]] std::size_t tiers() const { return machine.tiers.size(); }
  /// The bytes that must be away during a kernel; negative if there is room to spare.
  [[nodiscard]] std::int64_t excess(std::size_t kernel) const {
    return live[kernel] - machine.capacity_bytes;
  }
  [[nodiscard]] bool fits() const { return peak_bytes <= machine.capacity_bytes; }
  /// The gaps in which `kernel` lies.
  [[nodiscard]] std::vector<std::size_t> gaps_over(std::size_t kernel) const;

  Trace trace;
  Machine machine;
  double compute_s = 0;
  /// If nothing were moved.
  std::int64_t peak_bytes = 0;

  /// A tensor's gaps are neighbours, each after its `previous` unless it is read-only.
  std::vector<Gap> gaps;
  /// Per kernel: the gaps with it as `first`, and as `next`, by producer.
  std::vector<std::vector<std::size_t>> starting;
  std::vector<std::vector<std::size_t>> ending;

  /// Per kernel: bytes alive during it (parked ones aside), new with it, and dead after it.
  std::vector<std::int64_t> live;
  std::vector<std::int64_t> born;
  std::vector<std::int64_t> dying;

  std::vector<Parked> parked;
  /// Per tier, its capacity less what is parked there.
  std::vector<std::int64_t> tier_room;
  /// Tiers by the time of a round trip.
  std::vector<std::size_t> fastest_first;

 private:
  void index_gaps();

  /// A segment tree over kernels, each gap in the nodes that make up its range.
  std::vector<std::vector<std::size_t>> over_;
};

}  // namespace cowatt::placement
