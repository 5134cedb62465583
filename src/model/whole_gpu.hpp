#pragma once

#include <span>
#include <string>

#include "core/trial.hpp"

namespace cowatt {

/// A solo trial without `sms` had the whole GPU, so comparing it with a partition takes the GPU's
/// count of SMs. Where `known` needs that count and does not state it, this sets their `gpu_sms`
/// from the card's name, or else from the groups among them and `wanted`, and returns a warning.
/// Throws an input error if neither tells. All trials are of one GPU model.
[[nodiscard]] std::string assume_whole_gpu(std::span<Trial> known,
                                           std::span<const Configuration> wanted);

}  // namespace cowatt
