#pragma once

#include <gmock/gmock.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "core/text.hpp"
#include "fakes/fake_gpu.hpp"
#include "store/store.hpp"
#include "support/program.hpp"

namespace cowatt::test {

/// Runs studies whose processes are real, with the fake MPS daemon and the fake driver. They take
/// real time, so tests assert only what holds however slow the host is.
class ProcessStudy : public testing::Test {
 protected:
  using json = nlohmann::json;

  ProcessStudy() {
    // It loads the simulated card, joins MPS, and counts ten steps in 50 ms or more for as long as
    // the test's folder is there.
    folder_.write("steps.sh", R"sh(
echo $$ >>pids
[ -z "$COWATT_SIM_GPU" ] || echo "sm=$1" >"$COWATT_SIM_GPU/$$"
pipes=$CUDA_MPS_PIPE_DIRECTORY
if [ -d "$pipes/clients" ] && [ "$2" != aloof ]; then
  trap 'echo "term $$" >>log; exit 1' TERM
  : >"$pipes/clients/$$"
fi
while [ -e steps.sh ]; do
  echo "step $((step += 10))"
  sleep 0.05
done
)sh");
  }

  /// `line` is split at its spaces, and then each ~ becomes one.
  [[nodiscard]] Program start(const std::string& line) const {
    std::vector<std::string> words = split(line, ' ');
    for (std::string& word : words) {
      std::ranges::replace(word, '~', ' ');
    }
    const std::string fakes = fakes_dir().string();
    return {folder_,
            words,
            {"LD_LIBRARY_PATH=" + fakes + ":" + fakes + "/blas", "PATH=" + fakes + ":/usr/bin:/bin",
             "COWATT_FAKE=" + settings_, "COWATT_FAKE_MPS=" + daemon_settings_,
             "CUDA_VISIBLE_DEVICES=GPU-a0a0a0a0-a0a0",
             "CUDA_MPS_PIPE_DIRECTORY=" + folder_.path().string(),
             "COWATT_FAKE_MPS_LOG=" + (folder_ / "log").string()}};
  }

  static std::string brief(const std::string& arguments) {
    return "study --quick --window 0.2 --warmup 0.1 --repeats 0 " + arguments;
  }

  Finished run(const std::string& line) {
    Finished done = start(line).wait();
    EXPECT_THAT(done.err, testing::Not(testing::HasSubstr("fake driver:")));
    said_ = done.err;
    return done;
  }

  json study(const std::string& arguments) {
    const Finished done = run(brief(arguments + " --json"));
    EXPECT_EQ(done.status, 0) << done.err;
    return json::parse(done.out);
  }

  [[nodiscard]] std::vector<Trial> stored() const {
    return Store(folder_ / "cowatt.db", Store::Mode::read).trials();
  }

  [[nodiscard]] std::set<std::string> tried(Status status = Status::valid) const {
    std::set<std::string> all;
    for (const Trial& trial : stored()) {
      if (trial.status == status) {
        all.insert(describe(trial.configuration));
      }
    }
    return all;
  }

  /// What follows `start` on each such line of `file`.
  [[nodiscard]] std::vector<std::string> lines_of(const char* file,
                                                  const std::string& start = "") const {
    std::vector<std::string> found;
    const bool there = std::filesystem::exists(folder_ / file);
    for (const std::string& line : split(there ? read_file(folder_ / file) : "", '\n')) {
      if (!line.empty() && line.starts_with(start)) {
        found.push_back(line.substr(start.size()));
      }
    }
    return found;
  }

  template <typename Condition>
  static bool soon(Condition condition) {
    for (int naps = 0; naps < 6000 && !condition(); ++naps) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return condition();
  }

  ScratchFolder folder_;
  std::string settings_;
  std::string daemon_settings_;
  /// What the last `run` printed on stderr.
  std::string said_;
};

}  // namespace cowatt::test
