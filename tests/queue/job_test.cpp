#include "queue/job.hpp"

#include <gmock/gmock.h>

#include "queue/entry.hpp"
#include "queue/family.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace cowatt::queue {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

std::vector<Job> lines(const std::string& text) { return parse_job_lines(text, "jobs.txt", {}); }

std::vector<Job> toml(const std::string& text) {
  const test::ScratchFolder folder;
  return read_job_toml(folder.write("jobs.toml", text), {.timeout_s = 9});
}

auto runs(const std::string& command) { return Field(&Job::command, command); }

TEST(JobLines, PassOverBlanksAndCommentsAndJoinContinuedLines) {
  const auto jobs = lines("# sweep\r\n\r\n  a 1\r\nb \\\r\n  --x\nc \\\\\nd # not this \\\ne");
  EXPECT_THAT(jobs, ElementsAre(runs("a 1"), runs("b \\\n  --x"), runs("c \\\\"),
                                runs("d # not this \\"), runs("e")));
  EXPECT_EQ(jobs[2].place, "jobs.txt:6");
}

TEST(JobLines, RefuseWhatCannotRunOrCouldCorruptResults) {
  const auto error = [](const std::string& text) {
    return test::error_of(Fault::input, [&] { return lines(text); });
  };
  EXPECT_THAT(error("a\nCUDA_MPS_ACTIVE_THREAD_PERCENTAGE=30 b"),
              AllOf(HasSubstr("jobs.txt:2"), HasSubstr("wrong results")));
  EXPECT_THAT(error("a 2>&1 & # go"), HasSubstr("remove the '&'"));
  EXPECT_THAT(error("[[job]]\ncommand = 'a'"), HasSubstr("ends in .toml"));
  EXPECT_THAT(error(std::string(200'000, 'x')), HasSubstr("128 KiB"));
}

TEST(JobToml, GivesEachJobItsSettingsOverTheDefaults) {
  const auto jobs = toml(R"(
    [defaults]
    memory = "8GiB"
    env = { A = "x y" }
    [[job]]
    command = "one"
    [[job]]
    name = "two"
    command = """
a
b"""
    env = { SEED = 3 }
    memory_limit = "2G"
    timeout = 30
    max_slowdown = 1.5
    priority = "low"
    gpus = 2
  )");
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_EQ(jobs[0].memory_bytes, 0x1p33);
  EXPECT_EQ(jobs[0].timeout_s, 9);
  EXPECT_EQ(jobs[1].text(), "A='x y' SEED=3 a\nb");
  EXPECT_EQ(jobs[1].memory_bytes, 0x1p31);
  EXPECT_EQ(jobs[1].timeout_s, 30);
  EXPECT_EQ(jobs[1].max_slowdown, 1.5);
  EXPECT_TRUE(jobs[1].client.low_priority);
  EXPECT_EQ(jobs[1].gpus, 2);
}

TEST(JobToml, NamesTheLineOfAMistake) {
  for (const auto& [rest, message] : {std::pair("memroy = '1GiB'", "did you mean 'memory'"),
                                      {"memory = 4", "not a size"},
                                      {"timeout = 'soon'", "not a length of time"},
                                      {"max_slowdown = 0.5", "out of range"},
                                      {"env = { 'A B' = '1' }", "cannot name a variable"},
                                      {"env = { CUDA_VISIBLE_DEVICES = '1' }", "--device"}}) {
    const std::string text = std::string("[[job]]\ncommand = 'a'\n") + rest;
    EXPECT_THAT(test::error_of(Fault::input, [&] { return toml(text); }),
                AllOf(HasSubstr("jobs.toml:3"), HasSubstr(message)));
  }
}

TEST(Family, IsTheSameForCommandsThatDifferInValues) {
  for (const auto& [one, other] :
       {std::pair("python train.py --lr 0.1 --opt adam", "python train.py --lr 1e-3 --opt sgd"),
        {"python t.py --lr=0.1 model=a", "python t.py --lr=0.2 model=b"},
        {"SEED=1 ./solve in1.dat -5 > a.txt 2>&1", "SEED=2 ./solve in2.dat 7 > b.txt 2>&1"},
        {"make -j4", "make -j16"}}) {
    EXPECT_EQ(family_of(one), family_of(other)) << one;
  }
}

TEST(Family, TellsProgramsApart) {
  for (const auto& [one, other] : {std::pair("python -u a.py", "python -u b.py"),
                                   {"python -m a.x", "python -m a.y"},
                                   {"tool train", "tool eval"},
                                   {"cd a1 && make", "cd a2 && make"},
                                   {"mpirun -n 4 ./app1", "mpirun -n 4 ./app2"},
                                   {"A=1 bin/x1", "A=1 bin/x2"},
                                   {"a --fp16", "a --fp32"}}) {
    EXPECT_NE(family_of(one), family_of(other)) << one;
  }
}

TEST(Entries, KeepTheirKeysWhenOtherLinesChange) {
  const auto before = make_entries(lines("a\nb\na"));
  const auto after = make_entries(lines("new\na\na"));
  EXPECT_NE(before[0].key, before[2].key);
  EXPECT_EQ(before[0].key, after[1].key);
  EXPECT_EQ(before[2].key, after[2].key);
}

}  // namespace
}  // namespace cowatt::queue
