#include "study/pacer.hpp"

#include <algorithm>

namespace cowatt {

void Pacer::begin(std::string_view stage, const std::string& activity, double cost_s) {
  // Keeps the first few steps from swinging the forecast.
  constexpr double kPriorS = 5;
  const double elapsed_s = clock_.now_s() - began_s_;
  const double scale = (elapsed_s + kPriorS) / (nominal_s_ + kPriorS);
  if (deadline_s_ && clock_.now_s() + cost_s * scale > *deadline_s_) {
    throw OutOfTime{};
  }

  double& own_s = expected_s_[std::string(stage)];
  own_s = std::max(own_s, cost_s);
  double left_s = 0;
  for (const auto& [name, seconds] : expected_s_) {
    left_s += seconds * scale;
  }
  fraction_ = std::max(fraction_, elapsed_s / (elapsed_s + left_s));
  if (listener_.progress) {
    listener_.progress({std::string(stage), activity, fraction_, left_s});
  }
  own_s -= cost_s;
  nominal_s_ += cost_s;
}

}  // namespace cowatt
