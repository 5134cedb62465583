#include "plan/strategy.hpp"

#include <gmock/gmock.h>

#include "plan/example_outcomes.hpp"
#include "plan/knowledge.hpp"
#include "plan/split.hpp"
#include "plan/trial_selection.hpp"
#include "store/trial_table.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace cowatt {
namespace {

using test::Knowledge;
using testing::HasSubstr;

const SmLayout kH200{.total = 132, .groups = 15, .group_sms = 8};

/// The recorded trials of up to `largest` of `workloads`.
std::vector<Trial> recorded(const std::vector<std::string>& workloads, std::size_t largest) {
  std::vector<Trial> trials =
      select_trials(read_trial_table(test::source_dir() / "examples/h200-study.csv"),
                    {.workloads = workloads})
          .trials;
  std::erase_if(trials, [&](const Trial& trial) { return trial.results.size() > largest; });
  return trials;
}

const std::vector<std::string> kFive{"gather", "gemm", "nbody", "stencil", "triad"};

Scope live(const Knowledge& knowledge) {
  Scope scope{.gpu = knowledge.model.card().gpu};
  scope.gpu->sms = kH200;
  return scope;
}

std::vector<Configuration> predicted(const Plan& plan) {
  std::vector<Configuration> configurations;
  for (const Phase& phase : plan.phases) {
    if (phase.outcome.origin == Origin::predicted) {
      configurations.push_back(phase.outcome.configuration);
    }
  }
  return configurations;
}

TEST(Split, CoversExactlyWhatTheDriverOffers) {
  const std::vector<std::string> names{"a", "b", "c", "d"};
  for (const SmLayout& layout : {kH200, SmLayout{108, 6, 16, ""}, SmLayout{40, 5, 8, ""}}) {
    for (std::size_t size = 2; size <= names.size(); ++size) {
      const GpuInfo gpu{.sms = layout};
      const std::vector<Split> every = every_split(size, layout, 10'000);
      const auto offered = all_splits(gpu, std::span(names).first(size));
      ASSERT_EQ(every.size(), offered.size());
      for (std::size_t k = 0; k < offered.size(); k += 1 + offered.size() / 30) {
        const auto split = split_of(offered[k], gpu);
        ASSERT_TRUE(split);
        EXPECT_EQ(split->sms(size - 1, layout), offered[k].members.back().sms);
        std::vector<Split> near = neighbours(*split, size, layout);
        near.push_back(*split);
        for (const Split& other : near) {
          EXPECT_EQ(std::ranges::count(every, other), 1);
        }
      }
    }
  }
}

TEST(Optimal, LosesNextToNothingAgainstEveryConfiguration) {
  const Knowledge knowledge(recorded(kFive, 2));
  Scope scope = live(knowledge);
  const std::vector<Outcome> everything = knowledge.everything(*scope.gpu, 3);
  const Plan fastest =
      best_plan(everything, knowledge.references, {.objective = Objective::throughput}).plan;
  for (const Goal& goal :
       {Goal{}, Goal{.objective = Objective::throughput}, Goal{.objective = Objective::edp},
        Goal{.max_slowdown = {.named = {{"triad", 1.2}}}},
        Goal{.min_throughput = 0.995 * 5 / fastest.time_s()}}) {
    const auto cost = [&](const Solution& solution) {
      return test::cost_of(solution.plan, knowledge.references, goal.objective);
    };
    const double ratio = cost(knowledge.plan("optimal", goal, scope)) /
                         cost(best_plan(everything, knowledge.references, goal));
    EXPECT_GT(ratio, 1 - 1e-5);
    EXPECT_LT(ratio, 1.003);
  }
}

TEST(Optimal, WithoutAModelIsTheBestPlanOfTheKnown) {
  const std::vector<Outcome> known = test::triad_and_nbody();
  const Solution solution =
      plan_with("optimal", Partition::searched, known, find_references(known), nullptr, {});
  EXPECT_NEAR(solution.plan.energy_j(), 850, 1e-6);
  EXPECT_NEAR(solution.prices.merit(known.back()), 1, 1e-6);
}

TEST(Strategies, NeverPredictWhatIsKnownOrVetoed) {
  for (const Strategy& strategy : strategies()) {
    SCOPED_TRACE(strategy.name);
    Knowledge knowledge(recorded({"nbody", "triad"}, 1));
    Scope scope = live(knowledge);
    const Plan first = knowledge.plan(strategy.name, {}, scope).plan;
    ASSERT_FALSE(predicted(first).empty());
    const Configuration hoped = predicted(first).front();

    scope.veto = [&](const Configuration& configuration) { return configuration == hoped; };
    const auto others = predicted(knowledge.plan(strategy.name, {}, scope).plan);
    EXPECT_FALSE(others.empty());
    EXPECT_EQ(std::ranges::count(others, hoped), 0);
    scope.veto = nullptr;

    Outcome dismal = knowledge.model.predict(hoped).outcome;
    dismal.origin = Origin::measured;
    dismal.power_w.mean *= 3;
    knowledge.known.push_back(dismal);
    EXPECT_EQ(predicted(knowledge.plan(strategy.name, {}, scope).plan), others);

    scope.veto_group = [](const std::vector<std::string>&) { return true; };
    knowledge.known.back().power_w.mean /= 3;
    const Plan last = knowledge.plan(strategy.name, {}, scope).plan;
    EXPECT_TRUE(predicted(last).empty());
    EXPECT_LT(last.time_s(), 1.99);
  }
}

TEST(Strategies, KeepToTheScopeAndTheLimits) {
  const Knowledge knowledge(recorded(kFive, 1));
  const Goal goal{.work_s = {.named = {{"gemm", 3}}}, .max_slowdown = {.all = 3}};
  Scope scope = live(knowledge);
  scope.streams = false;
  scope.largest_group = 2;
  scope.optimism = 0.2;
  for (const Strategy& strategy : strategies()) {
    SCOPED_TRACE(strategy.name);
    const Plan plan = knowledge.plan(strategy.name, goal, scope).plan;
    std::map<std::string, double> done;
    for (const Phase& phase : plan.phases) {
      const Configuration& configuration = phase.outcome.configuration;
      EXPECT_TRUE(admissible(phase.outcome, knowledge.references, goal));
      EXPECT_EQ(phase.outcome.origin == Origin::predicted, configuration.members.size() == 2);
      if (configuration.members.size() > 1) {
        EXPECT_EQ(
            std::ranges::count(all_splits(*scope.gpu, configuration.workloads()), configuration),
            1);
      }
      for (std::size_t i = 0; i < configuration.members.size(); ++i) {
        done[configuration.members[i].workload] +=
            phase.seconds * phase.outcome.rates_per_s[i].mean;
      }
    }
    for (const std::string& workload : kFive) {
      EXPECT_NEAR(done[workload] / plan.work.at(workload), 1, 1e-5);
    }
    Scope sober = scope;
    sober.optimism = 0;
    EXPECT_LT(plan.energy_j(), knowledge.plan(strategy.name, goal, sober).plan.energy_j());
  }
}

TEST(Strategies, RunTogetherOnlyWhatFitsInMemory) {
  const Knowledge knowledge(recorded({"stencil", "triad"}, 2));
  const double a = *knowledge.model.profiles()[0].memory_bytes;
  const double b = *knowledge.model.profiles()[1].memory_bytes;
  Scope scope = live(knowledge);
  scope.gpu->memory_bytes = a + b;
  EXPECT_LT(knowledge.plan("optimal", {}, scope).plan.energy_j(),
            back_to_back(knowledge.references, {}).energy_j());
  scope.gpu->memory_bytes = a + b - 1;
  for (const Strategy& strategy : strategies()) {
    for (const Phase& phase : knowledge.plan(strategy.name, {}, scope).plan.phases) {
      EXPECT_EQ(phase.outcome.configuration.members.size(), 1) << strategy.name;
    }
  }
  scope.gpu->memory_bytes = std::max(a, b) - 1;
  EXPECT_THAT(test::error_of(Fault::input, [&] { return knowledge.plan("optimal", {}, scope); }),
              HasSubstr("GiB of GPU memory"));
}

TEST(Partition, GivesEachRuleItsSplit) {
  const Knowledge knowledge(recorded({"nbody", "triad"}, 1));
  const auto shared = [&](Partition partition) {
    return predicted(knowledge.plan("first-come", {}, live(knowledge), partition).plan).at(0);
  };
  EXPECT_EQ(shared(Partition::none).mechanism, Mechanism::streams);
  EXPECT_TRUE(is_even(shared(Partition::even), kH200));
  for (const Partition partition : {Partition::proportional, Partition::knee}) {
    EXPECT_THAT(shared(partition).members[1].sms, testing::AllOf(testing::Ge(24), testing::Le(56)));
  }
  const double searched = knowledge.plan("optimal", {}, live(knowledge)).plan.energy_j();
  for (const char* rule : {"none", "even", "proportional", "knee"}) {
    EXPECT_LE(
        searched,
        1.001 *
            knowledge.plan("optimal", {}, live(knowledge), parse_partition(rule)).plan.energy_j());
  }
  using testing::DoubleEq;
  EXPECT_THAT(shares_for(Partition::proportional, {0.25, 1}),
              testing::ElementsAre(DoubleEq(0.2), DoubleEq(0.8)));
  EXPECT_THAT(shares_for(Partition::knee, {0.9, 0.2, 0.6}),
              testing::ElementsAre(DoubleEq(0.4), DoubleEq(0.2), DoubleEq(0.4)));
}

TEST(Partition, WithoutAModelTakesTheNearestTrial) {
  std::vector<Outcome> known = test::triad_and_nbody();
  known.push_back(test::outcome_of({{"nbody", 5, 60}, {"triad", 500, 72}}, 600));
  const auto energy_j = [&](Partition partition) {
    return plan_with("random", partition, known, find_references(known), nullptr, {})
        .plan.energy_j();
  };
  EXPECT_NEAR(energy_j(Partition::searched), 850, 1e-6);
  EXPECT_NEAR(energy_j(Partition::even), 1200, 1e-6);
  EXPECT_NEAR(energy_j(Partition::none), 1000, 1e-6);
}

// So many workloads are sampled by `optimal`, and screened by `matching`.
TEST(Strategies, ScaleToManyWorkloads) {
  const std::vector<Trial> solos = recorded(kFive, 1);
  std::vector<Trial> copies;
  constexpr int kCopies = 14;
  for (int copy = 0; copy < kCopies; ++copy) {
    for (Trial trial : solos) {
      trial.configuration.members[0].workload += std::to_string(copy);
      copies.push_back(std::move(trial));
    }
  }
  const Knowledge few(solos);
  const Knowledge many(copies);
  // The copies can do whatever the originals can.
  for (const char* strategy : {"matching", "optimal"}) {
    EXPECT_LT(many.plan(strategy).plan.energy_j(),
              1.005 * kCopies * few.plan(strategy).plan.energy_j())
        << strategy;
  }
}

TEST(MaxP99, UsesRecordedLatenciesOrElseTheMean) {
  std::vector<Outcome> known = test::triad_and_nbody();
  const References references = find_references(known);
  const auto limit = [](double seconds) {
    return Goal{.max_p99_s = {.named = {{"triad", seconds}}}};
  };
  EXPECT_FALSE(admissible(known.back(), references, limit(1.2e-3)));
  EXPECT_THAT(unconfirmed_p99(best_plan(known, references, limit(1.3e-3)).plan, limit(1.3e-3)),
              testing::ElementsAre("triad"));

  known.back().latencies = {{0.16, 0.2}, {1.2e-3, 2e-3}};
  EXPECT_FALSE(admissible(known.back(), references, limit(1.3e-3)));
  const Plan plan = best_plan(known, references, limit(2e-3)).plan;
  EXPECT_NEAR(plan.energy_j(), 850, 1e-6);
  EXPECT_TRUE(unconfirmed_p99(plan, limit(2e-3)).empty());
  EXPECT_THAT(
      test::error_of(Fault::input, [&] { return best_plan(known, references, limit(9e-4)); }),
      HasSubstr("even alone its mean time per iteration is 1000us"));
}

}  // namespace
}  // namespace cowatt
