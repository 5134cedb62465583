#pragma once

#include <array>
#include <optional>

#include "core/trial.hpp"

namespace cowatt {

/// The weighted mean of those readings that there are.
class Mean {
 public:
  void add(std::optional<double> reading, double weight = 1) {
    if (reading) {
      sum_ += *reading * weight;
      weight_ += weight;
    }
  }
  [[nodiscard]] std::optional<double> value() const {
    return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt;
  }

 private:
  double sum_ = 0;
  double weight_ = 0;
};

class MeanCounters {
 public:
  void add(const Counters& counters, double weight = 1) {
    for (std::size_t i = 0; i < kFields.size(); ++i) {
      means_.at(i).add(counters.*kFields.at(i), weight);
    }
  }
  [[nodiscard]] Counters value() const {
    Counters counters;
    for (std::size_t i = 0; i < kFields.size(); ++i) {
      counters.*kFields.at(i) = means_.at(i).value();
    }
    return counters;
  }

 private:
  static constexpr std::array kFields{&Counters::sm_pct,   &Counters::occupancy_pct,
                                      &Counters::dram_pct, &Counters::tensor_pct,
                                      &Counters::fp32_pct, &Counters::fp64_pct};
  std::array<Mean, kFields.size()> means_;
};

}  // namespace cowatt
