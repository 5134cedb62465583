#include "report/study_report.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <sstream>

#include "plan/example_outcomes.hpp"
#include "report/progress_bar.hpp"

namespace cowatt {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Runs that go as planned, phase by phase, but cost `costs`.
Contender contender(const std::string& name, const Plan& plan, const std::vector<Cost>& costs) {
  PlanRun run{.iterations = {{"nbody", 100}, {"triad", 10000}}};
  for (const Phase& phase : plan.phases) {
    PhaseRun& done = run.phases.emplace_back(PhaseRun{.seconds = phase.seconds});
    for (const Estimate& rate : phase.outcome.rates_per_s) {
      done.iterations.push_back(std::round(rate.mean * phase.seconds));
    }
  }
  Contender result{.name = name, .plan = plan};
  for (const Cost& cost : costs) {
    run.cost = cost;
    result.runs.push_back(run);
  }
  return result;
}

/// The planner promises 15 s and 8500 J against 20 s and 10000 J; the plan takes 16 s and 9000 J.
StudyResult finished(std::vector<Outcome> outcomes = test::triad_and_nbody()) {
  const Goal goal{.work_s = {.all = 10}};
  const References references = find_references(outcomes);
  const Solution solution = best_plan(outcomes, references, goal);
  return {.gpu = {.name = "Test GPU", .uuid = "GPU-1", .driver = "580"},
          .energy_source = EnergySource::counter,
          .goal = goal,
          .trials = 30,
          .reused = 12,
          .complete = true,
          .decision = Decision{std::move(outcomes), references, solution},
          .proof = Proof{
              .plan = contender("plan", solution.plan, {{15.9, 8990}, {16.1, 9010}}),
              .baseline = contender("back_to_back", solution.baseline, {{20, 1e4}, {20, 1e4}}),
              .rivals = {contender("streams", solution.baseline, {{19, 9800}, {19, 9800}})},
              .idle_power_w = {100}}};
}

TEST(StudyText, LeadsWithTheMeasuredSavingAndNotThePromisedOne) {
  const std::string text = study_text(finished());
  EXPECT_THAT(text, StartsWith("Sharing the GPU uses 10.0% less energy at 1.25× the throughput"));
  EXPECT_THAT(text, HasSubstr("\nMeasured by running the same work both ways, 2 times each."));
  EXPECT_THAT(text, HasSubstr("Test GPU (30 trials, 12 of them reused)"));
  EXPECT_THAT(text, AllOf(ContainsRegex("nbody +84"), ContainsRegex("triad +48")));
  // Student's t for one degree of freedom is 12.706.
  EXPECT_THAT(text, ContainsRegex("This plan +16.000 ±1.271 +9000 ±127"));
  EXPECT_THAT(text, ContainsRegex("plain streams +19.000"));
  EXPECT_THAT(text, AllOf(HasSubstr("predicted 15.000 s and 8500 J"),
                          HasSubstr("+6.7% time and +5.9% energy")));
  EXPECT_THAT(text, HasSubstr("idle power once saves 4.0%"));
}

TEST(StudyText, CallsNoNoiseASavingWhenNothingIsShared) {
  auto outcomes = test::triad_and_nbody();
  outcomes.pop_back();
  EXPECT_THAT(study_text(finished(outcomes)), StartsWith("Sharing does not pay"));
}

TEST(StudyText, SaysSoWhenThePlanLostItsRun) {
  StudyResult result = finished();
  result.proof->plan = contender("plan", result.proof->plan.plan, {{21, 10500}});
  EXPECT_THAT(study_text(result), StartsWith("Sharing does not pay: it uses 5.0% more energy"));
}

TEST(StudyText, LabelsWhereItsFiguresComeFrom) {
  StudyResult result = finished();
  result.energy_source = EnergySource::integrated_power;
  EXPECT_THAT(study_text(result), HasSubstr("energy is integrated power"));
  result.gpu.origin = Origin::simulated;
  EXPECT_THAT(study_text(result), AllOf(HasSubstr("Simulated"), Not(HasSubstr("Measured"))));
}

TEST(StudyReport, APlanThatWasNotRunIsAPrediction) {
  StudyResult result = finished();
  result.proof.reset();
  EXPECT_THAT(study_text(result),
              AllOf(HasSubstr("15.0% less energy"), HasSubstr("predicted from measured trials"),
                    HasSubstr("has not been run")));
  const auto json = study_json(result);
  EXPECT_EQ(json.at("origin"), "predicted");
  EXPECT_EQ(json.at("executed"), false);
  EXPECT_NEAR(json.at("energy_j").get<double>(), 8500, 0.01);
}

TEST(StudyReport, AnUnfinishedStudyClaimsNothing) {
  const StudyResult result{.trials = 7};
  EXPECT_THAT(study_text(result), AllOf(HasSubstr("time limit, with 7 measured trials stored"),
                                        HasSubstr("resumes"), Not(HasSubstr("energy"))));
  const auto json = study_json(result);
  EXPECT_EQ(json.at("complete"), false);
  EXPECT_EQ(json.at("trials"), 7);
  EXPECT_FALSE(json.contains("energy_j"));
}

TEST(StudyJson, GivesThePlanAsRunBesideThePrediction) {
  StudyResult result = finished();
  result.void_trials.push_back({.id = "t1",
                                .configuration = test::triad_and_nbody().back().configuration,
                                .status = Status::stuck});
  const auto json = study_json(result);
  const auto number = [&](const char* path) {
    return json.at(nlohmann::ordered_json::json_pointer(path)).get<double>();
  };
  EXPECT_EQ(json.at("origin"), "measured");
  EXPECT_EQ(json.at("trials"), 30);
  EXPECT_EQ(json.at("reused_trials"), 12);
  EXPECT_EQ(json.at("energy_source"), "counter");
  EXPECT_DOUBLE_EQ(number("/time_s"), 16);
  EXPECT_DOUBLE_EQ(number("/energy_j"), 9000);
  EXPECT_NEAR(number("/energy_ci_j"), 127.06, 0.01);
  EXPECT_NEAR(number("/predicted/energy_j"), 8500, 0.01);
  EXPECT_DOUBLE_EQ(number("/runs/1/energy_j"), 9010);
  EXPECT_DOUBLE_EQ(number("/baseline/energy_j"), 10000);
  EXPECT_DOUBLE_EQ(number("/metrics/throughput"), 1.25);
  EXPECT_DOUBLE_EQ(number("/metrics/energy_ratio"), 0.9);
  EXPECT_DOUBLE_EQ(number("/rivals/streams/metrics/energy_ratio"), 0.98);
  EXPECT_NEAR(number("/phases/0/members/1/rate_per_s"), 800, 0.01);
  EXPECT_EQ(json.at("void_trials").at(0).at("status"), "stuck");
  EXPECT_THAT(study_text(result), HasSubstr("1 more void"));
}

TEST(ProgressBar, RoundsDurations) {
  EXPECT_EQ(rough_duration(0.2), "0 s");
  EXPECT_EQ(rough_duration(89), "89 s");
  EXPECT_EQ(rough_duration(170), "3 min");
  EXPECT_EQ(rough_duration(3599), "1 h 00 min");
  EXPECT_EQ(rough_duration(7500), "2 h 05 min");
}

TEST(ProgressBar, LogsALineForEachStageAndTenth) {
  std::ostringstream log;
  {
    ProgressBar bar(log, std::nullopt);
    bar.show({"profile", "a", 0, 600});
    bar.show({"profile", "b", 0.09, 550});
    bar.show({"profile", "c", 0.11, 540});
    bar.say("note \x1b[2J");
    bar.show({"groups", "d", 0.125, 30});
  }
  EXPECT_EQ(log.str(),
            "  0%, about 10 min left: profile\n 11%, about 9 min left: profile\n"
            "note \\x1b[2J\n 12%, about 30 s left: groups\n");
}

TEST(ProgressBar, RedrawsOneLineOnATerminalAndClearsIt) {
  std::ostringstream screen;
  const std::string line = "\r[##########----------]  50%, about 40 s left: groups, a\\x0a\033[K";
  {
    ProgressBar bar(screen, 80);
    bar.show({"groups", "a\n", 0.5, 40});
    bar.say("note");
    bar.show({"groups", "a\n", 0.5, 40});
  }
  EXPECT_EQ(screen.str(), line + "\r\033[Knote\n" + line + "\r\033[K");
}

TEST(ProgressBar, FitsANarrowTerminalWithoutCuttingACharacter) {
  const auto drawn = [](std::size_t columns) {
    std::ostringstream screen;
    ProgressBar bar(screen, columns);
    bar.show({"ééééé", "a", 1.5, 0});
    return screen.str();
  };
  EXPECT_EQ(drawn(48), "\r[####################] 100%, about 0 s left: éé\033[K");
  EXPECT_EQ(drawn(1), "\r\033[K");
}

}  // namespace
}  // namespace cowatt
