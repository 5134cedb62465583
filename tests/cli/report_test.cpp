#include <algorithm>
#include <cmath>
#include <filesystem>

#include "cli/report_fixture.hpp"

namespace cowatt {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view kHeader =
    "trial,gpu,mechanism,workload,sms,remainder,rate_per_s,rate_ci_per_s,power_w,power_ci_w\n";
constexpr std::string_view kSolos =
    "1,G,solo,a,132,0,1000,0,400,0\n"
    "2,G,solo,a,48,0,900,9,300,3\n"
    "3,G,solo,b,132,0,10,0,600,0\n"
    "4,G,solo,b,84,1,6.5,0,450,0\n";
/// The first is the faster, and the second the more frugal.
constexpr std::string_view kPairs =
    "5,G,green,a,48,0,800,30,560,0\n5,G,green,b,84,1,6,0.4,560,0\n"
    "6,G,green,a,32,0,600,0,420,0\n6,G,green,b,100,1,6,0,420,0\n";
constexpr std::string_view kThird = "7,G,solo,c,132,0,50,0,500,0\n8,G,solo,c,48,0,20,0,250,0\n";

class ReportCommand : public test::ReportFixture {
 protected:
  template <typename... Rows>
  json report_of(const std::string& options, const Rows&... parts) {
    folder_.write("t.csv", (std::string(kHeader) += ... += parts));
    return json_of("report --from t.csv" + options);
  }

  static json rows(const json& report, const std::string& id) {
    return figure(report, id).at("rows");
  }

  /// The rows whose `column` holds `value`.
  static json where(const json& all, const char* column, const json& value) {
    json kept = json::array();
    for (const json& row : all) {
      if (row.at(column) == value) {
        kept.push_back(row);
      }
    }
    return kept;
  }

  [[nodiscard]] bool page_has(const std::string& text) const {
    return test::read_file(folder_ / "report.html").find(text) != std::string::npos;
  }

  static void expect_near(const json& figure, double expected) {
    EXPECT_NEAR(figure.get<double>(), expected, 1e-5 * expected);
  }
};

TEST_F(ReportCommand, LeadsWithTheRecommendationAndSaysThatItWasNotRun) {
  folder_.write("t.csv", std::string(kHeader).append(kSolos).append(kPairs));
  const test::Finished done = run("report --from t.csv");
  const std::string sentence =
      "Run a on 32 SMs beside b on 100 SMs, with green contexts: 30.0% less energy at 1.20× the "
      "throughput of running back-to-back.";
  EXPECT_EQ(done.err, "");
  EXPECT_THAT(done.out, AllOf(StartsWith(sentence), HasSubstr("predicted from measured trials")));
  const std::string page = test::read_file(folder_ / "report.html");
  EXPECT_NE(page.find("<h1>" + sentence + "</h1>"), std::string::npos);
  EXPECT_NE(page.find("Redistribution and use in source and binary forms"), std::string::npos);
  EXPECT_TRUE(run("report --from t.csv -o -").out == page);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "cowatt.db"));

  const json report = json_of("report --from t.csv --objective throughput");
  const json plan = json_of("plan --from t.csv --objective throughput --measured-only");
  EXPECT_EQ(report.at("executed"), false);
  EXPECT_EQ(report.at("origin"), "predicted");
  expect_near(report.at("time_s"), plan.at("time_s"));
  expect_near(report.at("energy_j"), plan.at("energy_j"));
}

TEST_F(ReportCommand, EachMatrixHasAPairsOwnBestWithItsInterval) {
  const json report = report_of("", kSolos, kPairs);
  const json frugal = rows(report, "pair-energy").at(0);
  EXPECT_EQ(frugal.at("sms"), 32);
  expect_near(frugal.at("energy_ratio"), 420 / (0.6 * 400 + 0.6 * 600));
  const json fast = rows(report, "pair-throughput").at(0);
  EXPECT_EQ(fast.at("sms"), 48);
  expect_near(fast.at("throughput"), 1.4);
  expect_near(fast.at("throughput_ci"), std::hypot(0.03, 0.04));
  expect_near(fast.at("energy_ratio_ci"), 560.0 / 680 * std::hypot(0.03 * 400, 0.04 * 600) / 680);
  EXPECT_EQ(figure(report, "pair-energy").at("origin"), "measured");

  const json limited = report_of(" --max-slowdown a=1.3", kSolos, kPairs);
  EXPECT_EQ(rows(limited, "pair-energy").at(0).at("sms"), 48);
}

TEST_F(ReportCommand, MarksUntriedPairsAsPredictedOrLeavesThemOut) {
  const json report = report_of("", kSolos, kPairs, kThird);
  EXPECT_EQ(figure(report, "pair-energy").at("origin"), "measured and predicted");
  const json predicted = where(rows(report, "pair-energy"), "predicted", true);
  EXPECT_EQ(predicted, where(rows(report, "pair-energy"), "partner", "c"));
  EXPECT_EQ(where(predicted, "origin", "predicted").size(), 2U);
  EXPECT_EQ(rows(report_of(" --measured-only", kSolos, kPairs, kThird), "pair-energy").size(), 1U);
}

TEST_F(ReportCommand, APairThatWasOnlyTriedBadlyIsNotShownAsABadPair) {
  const std::string green = "9,G,green,a,48,0,850,0,520,0\n9,G,green,c,84,1,31,0,520,0\n";
  const std::string streams = "5,G,streams,a,132,0,300,0,700,0\n5,G,streams,b,132,0,3,0,700,0\n";
  const auto cell = [](const json& report, const char* id) {
    return where(rows(report, id), "partner", "b").at(0);
  };
  const json report = report_of("", kSolos, kThird, green, streams);
  for (const char* id : {"pair-energy", "pair-throughput"}) {
    EXPECT_EQ(cell(report, id).at("mechanism"), "green");
    EXPECT_EQ(cell(report, id).at("origin"), "predicted");
    EXPECT_EQ(cell(report, id).at("tried"), 1);
  }
  const json sober = report_of(" --measured-only", kSolos, kThird, green, streams);
  expect_near(cell(sober, "pair-throughput").at("throughput"), 0.6);
  // No group used green contexts here.
  EXPECT_EQ(cell(report_of("", kSolos, streams), "pair-energy").at("origin"), "measured");
}

TEST_F(ReportCommand, OnlyTrialsOnStreamsYieldToAPredictionThatIsBarelyBetter) {
  const std::string green = "9,G,green,a,48,0,850,0,520,0\n9,G,green,c,84,1,31,0,520,0\n";
  const auto cell = [&](const std::string& trial, const char* id) {
    return where(rows(report_of("", kSolos, kThird, green, trial), id), "partner", "b").at(0);
  };
  // Its intervals are so wide that they meet any prediction's.
  const auto trial = [](const std::string& mechanism, const std::string& power_w) {
    return "5,G," + mechanism + ",a,132,0,500,400," + power_w + ",0\n5,G," + mechanism +
           ",b,132,0,5,4," + power_w + ",0\n";
  };
  for (const char* id : {"pair-energy", "pair-throughput"}) {
    EXPECT_EQ(cell(trial("streams", "500"), id).at("origin"), "predicted") << id;
    EXPECT_EQ(cell(trial("mps", "500"), id).at("origin"), "measured") << id;
  }
  EXPECT_EQ(cell(trial("streams", "250"), "pair-energy").at("origin"), "measured");
}

TEST_F(ReportCommand, PredictsNoGreenContextsForWorkThatOnlyProcessesShared) {
  const json report =
      report_of("", kSolos, kThird, "5,G,mps,a,132,0,700,0,600,0\n5,G,mps,b,132,0,7,0,600,0\n");
  EXPECT_EQ(where(rows(report, "pair-energy"), "mechanism", "mps").size(), 3U);
  EXPECT_EQ(figure(report, "strategies-predicted").at("origin"), "predicted from measured trials");
}

TEST_F(ReportCommand, ARatioToAPredictedReferenceIsNotCalledMeasured) {
  folder_.write("t.csv",
                "trial,gpu,mechanism,workload,rate_per_s,power_w,origin\n"
                "1,G,solo,a,10,400,measured\n2,G,solo,b,10,400,predicted\n"
                "3,G,solo,c,10,400,measured\n"
                "4,G,streams,a,7,450,measured\n4,G,streams,b,7,450,measured\n");
  const json report = json_of("report --from t.csv");
  EXPECT_EQ(rows(report, "pair-energy").size(), 2U);
  for (const char* id : {"pair-energy", "front-groups"}) {
    EXPECT_EQ(figure(report, id).at("origin"), "predicted from measured trials");
    EXPECT_EQ(rows(report, id).at(0).at("predicted"), true);
  }
}

TEST_F(ReportCommand, ThePageCarriesWhatIsDoubtfulAboutItsTrials) {
  folder_.write(
      "t.csv",
      std::string(kRequiredColumns) +
          "1,G,solo,<a>,20,400\n2,G,solo,b,10,400\n"
          "3,G,streams,<a>,14,450\n3,G,streams,b,7,450\n"
          "4,G,green,<a>,4,700\n4,G,green,b,4,700\n5,G,green,<a>,8,700\n5,G,green,b,2,700\n");
  const json report = json_of("report --from t.csv --max-p99 b=1s");
  ASSERT_EQ(report.at("cautions").size(), 1U);
  EXPECT_THAT(warnings_, HasSubstr(report.at("cautions").at(0).get<std::string>()));
  EXPECT_TRUE(page_has("<b>Warning:</b> trials of &lt;a&gt;"));
  EXPECT_TRUE(page_has("The limit on p99 is unconfirmed for b"));
  EXPECT_TRUE(page_has("There are no intervals"));
  EXPECT_FALSE(page_has("Bars are 95% intervals"));
}

TEST_F(ReportCommand, KeepsGroupsAndRemaindersApart) {
  const json curves = rows(report_of("", kSolos), "scaling-progress");
  EXPECT_EQ(where(curves, "partition", "whole").size(), 2U);
  expect_near(where(curves, "partition", "groups").at(0).at("progress"), 0.9);
  expect_near(where(curves, "partition", "groups").at(0).at("progress_ci"), 0.009);
  expect_near(where(curves, "partition", "remainder").at(0).at("progress"), 0.65);
}

TEST_F(ReportCommand, TheFrontRunsFromTheMostFrugalPlanToTheFastest) {
  const json report = report_of("", kSolos, kPairs, "9,G,streams,a,132,0,500,0,600,0\n",
                                "9,G,streams,b,132,0,5,0,600,0\n");
  const json front = where(rows(report, "front-plans"), "among", "all");
  ASSERT_GT(front.size(), 2U);
  expect_near(front.front().at("energy_ratio"), 0.7);
  // Both run for 1.25 s, and then b alone for 0.25 s.
  expect_near(front.back().at("throughput"), 2 / 1.5);
  for (std::size_t i = 1; i < front.size(); ++i) {
    EXPECT_GT(front[i].at("throughput"), front[i - 1].at("throughput"));
    EXPECT_GT(front[i].at("energy_ratio"), front[i - 1].at("energy_ratio"));
  }
  EXPECT_LT(where(rows(report, "front-plans"), "among", "streams").back().at("throughput"), 1.01);
  EXPECT_EQ(where(rows(report, "front-groups"), "on_front", true),
            where(rows(report, "front-groups"), "mechanism", "green"));
}

TEST_F(ReportCommand, SetsTheStrategiesSideBySide) {
  const json report = report_of(" --measured-only", kSolos, kPairs, kThird);
  const json all = rows(report, "strategies-predicted");
  EXPECT_EQ(where(all, "predicted", true).size(), 7U);
  expect_near(where(all, "strategy", "optimal").at(0).at("energy_j"), report.at("energy_j"));
  expect_near(all.front().at("energy_j"), report.at("energy_j"));
  EXPECT_EQ(figure(report, "strategies-predicted").at("origin"), "predicted from measured trials");

  // With solo trials alone, the model still shows what sharing might bring.
  const json guessed = report_of(" --objective throughput", kSolos);
  const json rules = rows(guessed, "partitions-predicted");
  EXPECT_GT(where(rules, "strategy", "searched").at(0).at("throughput"),
            where(rules, "strategy", "none").at(0).at("throughput"));
  EXPECT_THAT(figure(guessed, "partitions-predicted").at("origin").get<std::string>(),
              HasSubstr("unmeasured"));
  EXPECT_NE(test::read_file(folder_ / "report.html").find("not tried, the model predicts"),
            std::string::npos);
}

TEST_F(ReportCommand, PlansEachStrategyAsPlanDoes) {
  const json all = rows(report_of(" c b a", kSolos, kPairs, kThird), "strategies-predicted");
  const json plans = json_of("plan --from t.csv c b a --strategy all").at("strategies");
  ASSERT_EQ(all.size(), plans.size());
  for (const json& plan : plans) {
    expect_near(where(all, "strategy", plan.at("strategy")).at(0).at("energy_j"),
                plan.at("energy_j"));
  }

  // Seven equal rows would say nothing.
  EXPECT_EQ(figure(report_of(" --measured-only --objective throughput", kSolos,
                             "6,G,green,a,32,0,600,0,420,0\n6,G,green,b,100,1,6,0,420,0\n"),
                   "strategies-predicted"),
            json());
  EXPECT_TRUE(page_has("every strategy comes to the same plan"));
}

TEST_F(ReportCommand, RanksStrategiesByTheGoalsOwnMeasure) {
  const json study = json_of(
      "study triad nbody gemm decode --device sim --quick --strategy all --objective latency "
      "--work triad=3");
  const json all = rows(json_of("report"), "strategies-run");
  EXPECT_TRUE(std::ranges::is_sorted(
      all, {}, [](const json& row) { return row.at("latency_ratio").get<double>(); }));
  for (const auto& [name, run] : study.at("strategies").items()) {
    expect_near(where(all, "strategy", name).at(0).at("latency_ratio"),
                run.at("metrics").at("latency").get<double>() /
                    study.at("baseline").at("latency").get<double>());
  }
}

TEST_F(ReportCommand, MarksPlansThatRanTooSlowly) {
  json_of("study triad nbody --device sim --splits 3 --runs 2 --min-throughput 1.15");
  const json all = rows(json_of("report"), "strategies-run");
  EXPECT_EQ(all.back().at("strategy"), "best on plain streams");
  EXPECT_EQ(all.back().at("too_slow"), true);
  EXPECT_EQ(all.front().at("too_slow"), false);
}

TEST_F(ReportCommand, DoesNotRecommendAPlanThatLostOnItsGoal) {
  json study = simulated_study();
  study["energy_j"] = 1.1 * study["baseline"]["energy_j"].get<double>();
  const auto headline = [&] {
    keep(study);
    return json_of("report").at("headline").get<std::string>();
  };
  EXPECT_THAT(headline(),
              StartsWith("Run one workload at a time: sharing the GPU takes 10.0% more energy"));
  study["strategy"] = "random";
  study["partition"] = "even";
  EXPECT_THAT(headline(), StartsWith("Do not share the GPU by strategy random and partition even"));
  EXPECT_TRUE(page_has("Another plan that was run did better"));
  // Back-to-back is too slow for this goal.
  study["goal"]["min_throughput"] = 1.1;
  EXPECT_THAT(headline(), StartsWith("Run nbody"));
}

TEST_F(ReportCommand, GivesEachMembersLatency) {
  const json member = simulated_study().at("phases").at(0).at("members").at(0);
  const json row = rows(json_of("report"), "timeline").at(0);
  expect_near(row.at("p50_s"), member.at("p50_s"));
  expect_near(row.at("p99_s"), member.at("p99_s"));
  EXPECT_TRUE(page_has("p99, ms"));
}

TEST_F(ReportCommand, TheModelIsCheckedOnGroupsThatItNeverSaw) {
  const auto first_point = [&](const std::string& rate) {
    const std::string pair = "5,G,green,a,48,0," + rate + ",0,560,0\n5,G,green,b,84,1,6,0,560,0\n";
    return rows(report_of("", kSolos, pair), "model-progress").at(0);
  };
  const json usual = first_point("800");
  const json slow = first_point("300");
  expect_near(slow.at("trial"), 0.3);
  EXPECT_EQ(slow.at("model"), usual.at("model"));
  EXPECT_GT(slow.at("model_ci"), 0);
  EXPECT_THAT(slow.at("limit").get<std::string>(), testing::AnyOf("sms", "dram", "l2", "power"));
}

TEST_F(ReportCommand, SaysHowManyWorkloadsShare) {
  const json report = report_of(
      " --objective throughput --work b=3", kSolos, kPairs, kThird, "9,G,solo,d,132,0,50,0,500,0\n",
      "10,G,streams,b,132,0,8,0,600,0\n10,G,streams,c,132,0,40,0,600,0\n");
  EXPECT_THAT(report.at("headline").get<std::string>(),
              StartsWith("Run 3 of these 4 workloads in pairs, with green contexts and streams, "
                         "and the rest alone"));
}

TEST_F(ReportCommand, SaysWhenNotToShare) {
  const auto headline = [&](auto... parts) -> std::string {
    return report_of(" --objective throughput", parts...).at("headline");
  };
  EXPECT_EQ(headline(kSolos), "Run one workload at a time for now: no trial shares the GPU.");
  EXPECT_EQ(headline(kSolos, "5,G,streams,a,132,0,400,0,700,0\n5,G,streams,b,132,0,4,0,700,0\n"),
            "Run one workload at a time: no sharing that was tried does better.");
  EXPECT_THAT(report_of("", kSolos).at("headline").get<std::string>(),
              StartsWith("No trial shares the GPU, so for now run one workload at a time"));
  EXPECT_EQ(report_of(" a", kSolos).at("headline"),
            "Run a on 48 SMs: 16.7% less energy at 0.90× the throughput of its fastest setting.");
}

TEST_F(ReportCommand, ShowsTheNewestFinishedStudyAsItRan) {
  json study = simulated_study();
  study["energy_j"] = 123;
  study["goal"]["objective"] = "edp";
  for (const int k : {0, 1, 2}) {
    json& run = study["runs"][k];
    run["energy_j"] = std::array{130, 110, 120}.at(k);
    run["power"] = {{0.1, 500 + k}, {0.2, 600 + k}};
    run["phase_seconds"] = std::vector(study["phases"].size(), 0.25 * (k + 1));
  }
  study["strategy"] = "optimal";
  study["strategies"] = {{"first-come", study["rivals"]["streams"]},
                         {"optimal", study["rivals"]["streams"]}};
  keep(study);

  const json report = json_of("report");
  EXPECT_EQ(warnings_, "");
  EXPECT_EQ(report.at("executed"), true);
  EXPECT_EQ(report.at("energy_j"), 123);
  EXPECT_EQ(report.at("baseline").at("energy_j"), study["baseline"]["energy_j"]);
  EXPECT_EQ(report.at("goal").at("objective"), "edp");
  const json plan = where(rows(report, "timeline"), "plan", "plan");
  EXPECT_EQ(plan.at(0).at("end_s"), 0.75);
  EXPECT_EQ(where(plan, "kind", "sensor").at(1).at("power_w"), 602);
  const json own = where(rows(report, "strategies-run"), "strategy", "optimal");
  ASSERT_EQ(own.size(), 1U);
  EXPECT_EQ(own[0].at("energy_j"), 123);
  const json strategy = where(rows(report, "strategies-run"), "strategy", "first-come").at(0);
  expect_near(strategy.at("energy_j"), study["rivals"]["streams"]["energy_j"]);

  EXPECT_EQ(report.at("origin"), "simulated");
  for (const json& each : report.at("figures")) {
    EXPECT_THAT(each.at("origin").get<std::string>(), HasSubstr("simulated"));
    EXPECT_THAT(each.dump(), Not(HasSubstr("measured")));
  }
  // An older study answers for its own goal.
  EXPECT_GT(json_of("report --objective energy").at("energy_j"), 200);
  EXPECT_EQ(json_of("report --objective energy").at("executed"), true);
}

TEST_F(ReportCommand, PassesOverStudiesThatDoNotFitAndSaysWhy) {
  json study = simulated_study();
  const auto expect_not_run = [&](const std::string& options, const std::string& reason) {
    EXPECT_EQ(json_of("report" + options).at("executed"), false) << options;
    EXPECT_THAT(warnings_, HasSubstr(reason));
  };
  expect_not_run(" triad", "other workloads (nbody, triad)");
  expect_not_run(" --work 2", "another goal");
  EXPECT_EQ(json_of("report --work 1").at("executed"), true);

  // Only the studies below have this goal.
  study["goal"]["objective"] = "latency";
  const auto with = [&](const char* place, const json& value) {
    json changed = study;
    changed[json::json_pointer(place)] = value;
    keep(changed);
  };
  with("/driver", "1.0");
  expect_not_run(" --objective latency", "another driver");
  with("/work/triad", 2 * study["work"]["triad"].get<double>());
  expect_not_run(" --objective latency", "'triad' at another speed");
  with("/gpu", "Another");
  with("/executed", false);
  with("/phases/0/members/0/workload", "stranger");
  with("/runs", json::array());
  with("/time_s", "soon");
  expect_not_run(" --objective latency", "cannot be read");
}

TEST_F(ReportCommand, LosesNothingWhenItFails) {
  const std::string table = std::string(kHeader).append(kSolos).append(kPairs);
  folder_.write("t.csv", table);
  folder_.write("report.html", "earlier");
  ASSERT_EQ(run("import t.csv").status, 0);
  for (const auto& [line, message] : std::vector<std::pair<std::string, std::string>>{
           {"--from t.csv -o ./t.csv", "would overwrite the trial table"},
           {"--from t.csv -o cowatt.db", "would overwrite a store"},
           {"-o cowatt.db-journal", "would overwrite a store"},
           {"-o nowhere/r.html", "nowhere"},
           {"-o - --json", "standard output"},
           {"--min-throughput 5", "no plan reaches"},
           {"--db other.db", "no store"},
           {"stranger", "stranger"}}) {
    const test::Finished done = run("report " + line);
    EXPECT_EQ(done.status, 2) << line;
    EXPECT_THAT(done.err, HasSubstr(message));
  }
  EXPECT_EQ(test::read_file(folder_ / "t.csv"), table);
  EXPECT_EQ(test::read_file(folder_ / "report.html"), "earlier");
  EXPECT_EQ(run("report").status, 0);
}

}  // namespace
}  // namespace cowatt
