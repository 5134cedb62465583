#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "model/model.hpp"
#include "model/references.hpp"

namespace cowatt {

/// A prediction with the resource that limits it.
struct Forecast {
  Prediction prediction;
  Limit limit = Limit::sms;
};

/// Configurations of one group side by side, with the one that saves the most energy named first.
[[nodiscard]] std::string forecasts_text(std::span<const Forecast> forecasts,
                                         const References& references);

[[nodiscard]] nlohmann::ordered_json forecast_json(const Forecast& forecast,
                                                   const References& references);

/// What the model has made of each workload.
[[nodiscard]] std::string profiles_text(const Model& model);
[[nodiscard]] nlohmann::ordered_json profiles_json(const Model& model);

}  // namespace cowatt
