#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "store/store.hpp"
#include "support/program.hpp"

namespace cowatt::test {

/// Runs `cowatt report` in a scratch folder. Its tests are skipped in a build without Vega.
class ReportFixture : public testing::Test {
 protected:
  using json = nlohmann::json;

  static constexpr std::string_view kRequiredColumns =
      "trial,gpu,mechanism,workload,rate_per_s,power_w\n";

  void SetUp() override {
    const Finished probe = run_cowatt(folder_, {"report"});
    if (probe.err.find("without Vega") != std::string::npos) {
      EXPECT_EQ(probe.status, 3);
      GTEST_SKIP() << probe.err;
    }
  }

  /// `line` is split at its spaces.
  [[nodiscard]] Finished run(const std::string& line) const {
    return run_cowatt(folder_, split(line, ' '));
  }

  json json_of(const std::string& line) {
    const Finished finished = run(line + " --json");
    EXPECT_EQ(finished.status, 0) << finished.err;
    warnings_ = finished.err;
    return json::parse(finished.out);
  }

  /// Null if `report` has no such figure.
  static json figure(const json& report, const std::string& id) {
    for (const json& each : report.at("figures")) {
      if (each.at("id") == id) {
        return each;
      }
    }
    return {};
  }

  /// The document of a simulated study of triad and nbody, which is then in the store.
  json simulated_study() { return json_of("study triad nbody --device sim --splits 3 --runs 3"); }

  void keep(const json& study) const {
    Store(folder_ / "cowatt.db", Store::Mode::write).add_study(study.dump());
  }

  ScratchFolder folder_;
  /// What the last `json_of` printed on stderr.
  std::string warnings_;
};

}  // namespace cowatt::test
