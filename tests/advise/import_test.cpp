#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "advise/sweep_defects.hpp"
#include "store/foreign_file.hpp"
#include "store/measure_file.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace cowatt {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

ImportedFile read(const std::string& text, const ImportFormat& format = {.gpu = "G"}) {
  const test::ScratchFolder folder;
  return import_file(folder.write("job.txt", text), format);
}

std::string refusal(const std::string& text, const ImportFormat& format = {.gpu = "G"}) {
  return test::error_of(Fault::input, [&] { return read(text, format); });
}

TEST(NvidiaSmiLog, IntegratesOverUnevenSteps) {
  const std::string log =
      "timestamp, name, utilization.gpu [%], clocks.current.sm [MHz], power.draw [W]\n"
      "2023/07/14 23:59:58.000, NVIDIA A100, 0 %, 210 MHz, 50.00 W\n"
      "2023/07/14 23:59:59.000, NVIDIA A100, 90 %, 1410 MHz, 250.00 W\n"
      "2023/07/14 23:59:59.500, NVIDIA A100, 90 %, 1410 MHz, [N/A]\n"
      "2023/07/15 00:00:02.000, NVIDIA A100, 90 %, 1410 MHz, 350.00 W\n"
      "2023/07/15 00:00:03.0";
  const ImportedFile whole = read(log, {.work = 100});
  const Trial& trial = whole.trials.at(0);
  EXPECT_EQ(trial.configuration.gpu, "NVIDIA A100");
  EXPECT_EQ(trial.configuration.members[0].workload, "job");
  EXPECT_EQ(trial.power_w, (150 + 3 * 300) / 4.0);
  EXPECT_EQ(trial.results[0].rate_per_s, 25);
  EXPECT_THAT(whole.warnings, ElementsAre(HasSubstr("1 of its 4"), HasSubstr("idles for 1.00 s")));

  const Trial trimmed = read(log, {.trim = true}).trials.at(0);
  EXPECT_EQ(trimmed.power_w, 300);
  EXPECT_EQ(trimmed.observations.core_mhz, 1410);
}

TEST(PowerLog, PassesOverALastCellThatWasCutShort) {
  const std::string smi =
      "timestamp, power.draw [W]\n2026/05/14 10:00:00.000, 300.00 W\n"
      "2026/05/14 10:00:01.000, 300.00 W\n2026/05/14 10:00:02.000, ";
  for (const char* cut : {"", "1", "100", "100.0"}) {
    EXPECT_EQ(read(smi + cut).trials.at(0).power_w, 300) << cut;
  }
  EXPECT_EQ(read(smi + "90.00 W").trials.at(0).window_s, 2);

  const std::string dcgmi = "#Entity TOTEC\nGPU 0 1000000\nGPU 0 1200000\nGPU 0 ";
  const ImportFormat format{.gpu = "G", .interval_s = 1};
  EXPECT_DOUBLE_EQ(read(dcgmi + "16", format).trials.at(0).power_w, 200);
  EXPECT_DOUBLE_EQ(read(dcgmi + "1600000", format).trials.at(0).power_w, 300);
}

TEST(Sweep, ConvertsTheUnitsInItsHeader) {
  const auto format = [](const std::string& time, const std::string& energy) {
    return ImportFormat{
        .gpu = "G", .workload = "w", .map = {"time_s=" + time, "energy_j=" + energy}};
  };
  const auto trial = [&](const std::string& time, const std::string& energy) {
    return read(time + "," + energy + "\n2,100\n", format(time, energy)).trials.at(0);
  };
  EXPECT_DOUBLE_EQ(trial("Time (h)", "Energy (Wh)").results[0].rate_per_s, 1 / 7200.0);
  EXPECT_DOUBLE_EQ(trial("Time (h)", "Energy (kWh)").power_w, 50'000);
  EXPECT_DOUBLE_EQ(trial("minutes", "Energy (Wh)").power_w, 3000);
  EXPECT_DOUBLE_EQ(trial("Time (\u00b5s)", "Energy (\u00b5J)").results[0].rate_per_s, 5e5);
  EXPECT_THAT(refusal("time_min,e\n2,100\n", format("time_min", "e")), HasSubstr("ambiguous"));
}

TEST(NvidiaSmiLog, NeverMixesGpus) {
  std::string rows;
  for (int second = 10; second < 15; ++second) {
    rows +=
        fmt::format("2023/07/14 10:00:{0}.000, 0, 60\n2023/07/14 10:00:{0}.004, 1, 300\n", second);
  }
  const std::string log = "timestamp, index, power.draw [W]\n" + rows;
  EXPECT_THAT(refusal(log), HasSubstr("--index: '0', '1'"));
  EXPECT_DOUBLE_EQ(read(log, {.gpu = "G", .index = "1"}).trials.at(0).power_w, 300);
  EXPECT_THAT(refusal(log, {.index = "1"}), HasSubstr("--gpu"));
  EXPECT_THAT(refusal("timestamp, pstate, power.draw [W]\n" + rows), HasSubstr("bursts"));
  EXPECT_THAT(refusal(log + rows, {.gpu = "G", .index = "0"}), HasSubstr("goes back on line 12"));
}

TEST(DcgmiLog, TakesItsEnergyFromTheCounter) {
  const std::string header = "#Entity   POWER   TOTEC  SMACT\nID   W   mJ\n";
  const std::string log = header + "GPU 0  200.000  1000000  N/A\nGPU-I 3  N/A  N/A  0.9\n" +
                          "GPU 0  200.000  1021000  0.250\n\n" + header +
                          "GPU 0  200.000  1042000  0.750\nGPU 0  200.000  10";
  const ImportedFile stated = read(log, {.gpu = "G", .interval_s = 0.1});
  EXPECT_NEAR(stated.trials.at(0).power_w, 210, 1e-6);
  EXPECT_EQ(stated.trials[0].energy_source, EnergySource::counter);
  EXPECT_DOUBLE_EQ(*stated.trials[0].counters.sm_pct, 50);
  EXPECT_THAT(stated.warnings, ElementsAre());

  EXPECT_NEAR(*read(log).trials.at(0).window_s, 0.21, 1e-9);
  EXPECT_THAT(read(log, {.gpu = "G", .interval_s = 1}).warnings,
              Contains(HasSubstr("every 105 ms, which is not")));
  EXPECT_THAT(refusal("# Entity  POWER\n  GPU 0  1.5\n  GPU 0  2.5\n"), HasSubstr("--interval"));
  EXPECT_THAT(refusal(header + "GPU 0  x  1  0\n"), HasSubstr("line 3, column power"));
}

TEST(DcgmiLog, LosesNoSampleSilently) {
  const std::string log = "#Entity POWER\nGPU 0 100\nGPU\u00a00 100\nGPU 0 100\n";
  const ImportFormat format{.gpu = "G", .interval_s = 1};
  EXPECT_EQ(read(log, format).trials.at(0).window_s, 2);
  EXPECT_THAT(refusal("GPU 0 100\n" + log, format), HasSubstr("line 1: a sample before"));
  const std::string coloured = "\x1b[1m#Entity POWER\x1b[0m\nGPU 0 100\n\x1b[32mGPU 0 300\x1b[0m\n";
  EXPECT_EQ(read(coloured, format).trials.at(0).power_w, 200);
}

TEST(Sweep, MapsColumns) {
  const std::string table =
      "App;Batch;Clock (MHz);Time (ms);Joules;power_w\nbert;8;900;250,0;50;1\nbert;8;1200;;;1\n";
  ImportFormat format{
      .gpu = "G", .map = {"workload=App+Batch", "locked_core_mhz=Clock (MHz)", "energy_j=joules"}};
  const ImportedFile sweep = read(table, format);
  ASSERT_EQ(sweep.trials.size(), 2U);
  EXPECT_EQ(sweep.trials[0].configuration.members[0].workload, "bert/8");
  EXPECT_EQ(sweep.trials[0].configuration.locked_core_mhz, 900);
  EXPECT_EQ(sweep.trials[0].results[0].rate_per_s, 4);
  EXPECT_EQ(sweep.trials[0].power_w, 200);
  EXPECT_EQ(sweep.trials[1].status, Status::failed);
  EXPECT_THAT(sweep.warnings, ElementsAre(HasSubstr("the first on line 3")));

  EXPECT_THAT(refusal(table + "Total;16;;250;50;2\n", format), HasSubstr("line 4: this row seems"));
  EXPECT_THAT(refusal(table + "bert;8;-1;1;1;1\n", format), HasSubstr("column clock_mhz: '-1'"));
  EXPECT_THAT(refusal(table, {}), HasSubstr("--map"));
  EXPECT_THAT(refusal(table, {.gpu = "G"}), HasSubstr("--workload"));
  EXPECT_THAT(refusal(table, {.map = {"joules=energy_j"}}), HasSubstr("does not start with"));
  EXPECT_THAT(refusal(table, {.map = {"workload=name"}}), HasSubstr("lacks the column name"));
}

/// Two workloads at eight clocks. `b_time` scales the second one's times.
std::vector<Trial> sweep(double b_time, double b_power) {
  std::string text = "workload,locked_core_mhz,time_s,power_w\n";
  for (int mhz = 1000; mhz < 1800; mhz += 100) {
    text += fmt::format("a,{0},{1},{2}\nb,{0},{3},{4}\n", mhz, 1e4 / mhz, mhz / 10.0,
                        b_time * 1e4 / mhz, b_power * mhz / 10);
  }
  return read(text).trials;
}

TEST(SweepDefects, FindsCopiedTimesButNotAliases) {
  EXPECT_EQ(find_sweep_defects(sweep(1, 2)).at(0).trials.size(), 16U);
  EXPECT_TRUE(find_sweep_defects(sweep(1, 1)).empty());
  EXPECT_TRUE(find_sweep_defects(sweep(1.01, 2)).empty());
}

TEST(SweepDefects, FindsDropoutsButNotSlowRuns) {
  std::vector<Trial> trials = sweep(2, 2);
  for (const std::size_t position : {6, 8, 15, 7}) {
    trials[position].power_w /= 2;
  }
  trials[7].results[0].rate_per_s /= 2;
  EXPECT_THAT(find_sweep_defects(trials).at(0).trials, ElementsAre(6, 8, 15));
}

TEST(SweepDefects, TellsThePublicSweepsApart) {
  const char* folder = std::getenv("COWATT_DATA");
  const auto data =
      folder == nullptr ? test::source_dir() / "../shared/data" : std::filesystem::path(folder);
  if (!std::filesystem::exists(data / "tool-output")) {
    GTEST_SKIP() << "no public sweeps; set COWATT_DATA";
  }
  for (const auto& file : std::filesystem::directory_iterator(data / "sweeps")) {
    EXPECT_TRUE(find_sweep_defects(import_file(file, {}).trials).empty()) << file;
  }
  const auto defects = find_sweep_defects(
      import_file(data / "tool-output/defective-sweep-v100.csv",
                  {.gpu = "V100",
                   .map = {"workload=application", "locked_core_mhz=sm_app_clock",
                           "time_s=run_time", "power_w=power_usage"}})
          .trials);
  ASSERT_EQ(defects.size(), 2U);
  EXPECT_EQ(defects[0].trials.size(), 19U * 117);
}

TEST(NvidiaSmiLog, AcceptsNoNegativeOrRepeatedSampleInSilence) {
  const std::string log = "timestamp, power.draw\n2023/07/14 10:00:00, 50 W\n2023/07/14 10:00:01, ";
  EXPECT_THAT(refusal(log + "-50 W\n"),
              HasSubstr("line 3, column power_draw: '-50 W' is negative"));
  EXPECT_THAT(read(log + "50 W\n2023/07/14 10:00:01, 50 W\n").warnings,
              ElementsAre(HasSubstr("line 4 has the same time")));
}

TEST(Logs, SurviveQuotesAndPasting) {
  const Trial quoted =
      read("\"name\",\" power.draw\"\n\" A100\",\" 5 W\"\n\" A100\",\" 7 W\"\n", {.interval_s = 1})
          .trials.at(0);
  EXPECT_EQ(quoted.configuration.gpu, "A100");
  EXPECT_EQ(read("#Entity\u00a0POWER\nGPU\u00a00 5\nGPU 0 7\n", {.gpu = "G", .interval_s = 1})
                .trials.at(0)
                .power_w,
            6);
}

TEST(Sweep, ConvertsTheUnitsOfMappedColumnsAndMentionsRepeatedRows) {
  const ImportedFile sweep =
      read("Clock,Time (ms),Power\n1.2 GHz,250,0.3 kW\n900,500,200 W\n900,500,200 W\n",
           {.gpu = "G",
            .workload = "w",
            .map = {"locked_core_mhz=clock", "time_s=Time (ms)", "power_w=power"}});
  EXPECT_EQ(sweep.trials.at(0).configuration.locked_core_mhz, 1200);
  EXPECT_EQ(sweep.trials.at(0).results[0].rate_per_s, 4);
  EXPECT_EQ(sweep.trials.at(0).power_w, 300);
  EXPECT_THAT(sweep.warnings,
              ElementsAre(HasSubstr("equals in every column, the first on line 4")));
}

TEST(MeasureFile, IsRefusedWithTheLineOfAnImpossibleValue) {
  for (const auto& [command, cause] :
       {std::pair<std::string, const char*>(R"({"energy_j": -1})",
                                            "line 2: 'energy_j' is negative"),
        {R"({"time_s": 1, "time_s": 2})", "line 2: 'time_s' is given twice"},
        {R"({"time_s": NaN})", "not NaN"},
        {std::string(1'000'000, '['), "line 2: it is nested over 64 levels"}}) {
    std::vector<std::string> warnings;
    const std::string text = "{\"commands\": [\n" + command + "]}";
    EXPECT_THAT(
        test::error_of(Fault::input, [&] { return parse_measure_json("m", text, warnings); }),
        HasSubstr(cause));
  }
}

}  // namespace
}  // namespace cowatt
