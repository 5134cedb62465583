#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/text.hpp"
#include "support/program.hpp"

namespace cowatt::test {

/// Runs queues on the simulated card. Jobs meet through files, so nothing depends on their speed.
class RunFixture : public testing::Test {
 protected:
  RunFixture() {
    std::filesystem::create_directory(folder_ / "card");
    folder_.write("helpers.sh", R"sh(
      await() { for _ in $(seq 3000); do [ -e "$1" ] && return; sleep 0.02; done; exit 99; }
      load() { echo "$*" >"$COWATT_SIM_GPU/$$"; }
      attach() { touch "$CUDA_MPS_PIPE_DIRECTORY/clients/$$"; }
      log() { echo "$*" >>events; }
    )sh");
    const char* path = std::getenv("PATH");
    environment_ = {
        "BASH_ENV=" + (folder_ / "helpers.sh").string(),
        "COWATT_SIM_GPU=" + (folder_ / "card").string(),
        "PATH=" + (binary_dir() / "fakes").string() + ":" + (path != nullptr ? path : ""),
        "CUDA_MPS_PIPE_DIRECTORY=" + (folder_ / "site").string(),
        "COWATT_FAKE_MPS_LOG=" + (folder_ / "mps").string()};
  }

  [[nodiscard]] std::vector<std::string> words(const std::string& options) const {
    return split(std::string(trim("run " + file_ + " --device " + device_ + " " + options)), ' ');
  }

  void jobs(const std::string& text, const std::string& file = "jobs.txt") {
    folder_.write(file_ = file, text);
  }

  Finished run(const std::string& options = "") {
    return run_cowatt(folder_, words(options), environment_);
  }

  nlohmann::json account(const std::string& options = "", int status = 0) {
    last_ = run(options + (options.empty() ? "" : " ") + "--json");
    EXPECT_EQ(last_.status, status) << last_.err;
    return nlohmann::json::parse(last_.out);
  }

  static std::vector<nlohmann::json> each(const nlohmann::json& account, const char* field) {
    std::vector<nlohmann::json> values;
    for (const nlohmann::json& job : account.at("jobs")) {
      values.push_back(job.at(field));
    }
    return values;
  }

  [[nodiscard]] std::string text_of(const std::string& file) const {
    return std::filesystem::exists(folder_ / file) ? read_file(folder_ / file) : "";
  }

  [[nodiscard]] std::vector<std::string> events() const {
    return split(std::string(trim(text_of("events"))), '\n');
  }

  /// Waits for `file` to hold `text`.
  void await(const std::string& file, const std::string& text) const {
    for (int nap = 0; nap < 3000 && text_of(file).find(text) == std::string::npos; ++nap) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    EXPECT_THAT(text_of(file), testing::HasSubstr(text));
  }

  ScratchFolder folder_;
  std::vector<std::string> environment_;
  std::string file_ = "jobs.txt";
  std::string device_ = "sim";
  Finished last_;
};

}  // namespace cowatt::test
