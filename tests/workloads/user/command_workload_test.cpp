#include <gmock/gmock.h>

#include "workloads/user/progress_reader.hpp"
#include "workloads/user/study_folder.hpp"

namespace cowatt {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

TEST(ProgressReader, CountsMatchesAndDatesThemByTheirText) {
  ProgressReader reader("tick");
  EXPECT_THAT(reader.read("tick tick\nother\nti", 1), ElementsAre(FieldsAre(1, 2)));
  EXPECT_THAT(reader.read("ck", 2), IsEmpty());
  EXPECT_THAT(reader.read("\r\ntick", 3), ElementsAre(FieldsAre(2, 3)));
  EXPECT_THAT(reader.end_run(), ElementsAre(FieldsAre(3, 4)));
}

TEST(ProgressReader, FollowsACountThroughRepeatsEpochsAndColours) {
  ProgressReader reader(R"(step ([\d,]+))");
  EXPECT_THAT(reader.read("step 900\n", 1), ElementsAre(FieldsAre(1, 900)));
  EXPECT_THAT(reader.read("\x1b[1mstep \x1b[0m1,000\r", 2), ElementsAre(FieldsAre(2, 1000)));
  EXPECT_THAT(reader.read("step 1000 again\n", 3), IsEmpty());
  EXPECT_THAT(reader.read("step 100\nstep 200\n", 4), ElementsAre(FieldsAre(4, 1200)));
}

TEST(ProgressReader, SurvivesAnEndlessLineAndKeepsItsTailPrintable) {
  ProgressReader reader("a.*z");
  EXPECT_THAT(reader.read(std::string(1 << 20, 'b') + "az\nbell\a\xff\n", 1),
              ElementsAre(FieldsAre(1, 1)));
  EXPECT_THAT(reader.tail(), ElementsAre(std::string(200, 'b') + "...", "bell\\x07\uFFFD"));
}

TEST(CommandWorkload, IsReadFromAStudyFileAndChangesWithItsScriptAndVariables) {
  const test::StudyFolder folder;
  const std::string study =
      "[[workload]]\ncommand = 'python train.py --out log.txt'\nprogress = 'step (\\d+)'\n"
      "env = { KEY = 'secret', BATCH = 32 }\n";
  folder.write("train.py", "one");
  const Workload first = folder.read(study).at(0);
  EXPECT_EQ(first.name, "python train.py --out log.txt");
  EXPECT_EQ(first.command->folder, std::filesystem::canonical(folder.path()));
  EXPECT_THAT(first.command->variables, ElementsAre(Pair("BATCH", "32"), Pair("KEY", "secret")));
  EXPECT_THAT(first.parameters, AllOf(HasSubstr("step"), Not(HasSubstr("secret"))));

  folder.write("log.txt", "an output");
  EXPECT_EQ(folder.read(study).at(0).source_hash, first.source_hash);
  EXPECT_NE(folder.read(test::replaced(study, "32", "64")).at(0).source_hash, first.source_hash);
  folder.write("train.py", "two");
  EXPECT_NE(folder.read(study).at(0).source_hash, first.source_hash);
}

TEST(CommandWorkload, LongLinesThatStartAlikeGetDifferentNames) {
  const std::string start = "[[workload]]\ncommand = 'echo " + std::string(60, 'x');
  const auto workloads = test::StudyFolder().read(start + " 1'\n" + start + " 2'\n");
  EXPECT_EQ(workloads.at(0).name.size(), 40);
  EXPECT_NE(workloads.at(0).name, workloads.at(1).name);
}

TEST(CommandWorkload, EachMistakeHasItsLine) {
  const test::StudyFolder folder;
  for (const auto& [line, message] : std::map<std::string, std::string>{
           {"progress = 'step ('", ":3: the progress pattern 'step (' is not a regular"},
           {"progress = '(a)(b)'", ":3: the progress pattern '(a)(b)' has several groups"},
           {"progress = 'x*'", ":3: the progress pattern 'x*' matches empty text"},
           {"env = { CUDA_MPS_ACTIVE_THREAD_PERCENTAGE = '30' }", ":3: cowatt sets CUDA_MPS"},
           {"env = { 'A=B' = 'c' }", ":3: 'A=B' cannot name a variable"},
           {"folder = 'gone'", ":1: there is no folder"},
           {"grid = 4", ":3: unexpected key 'grid'"}}) {
    EXPECT_THAT(folder.refusal("[[workload]]\ncommand = 'true'\n" + line), HasSubstr(message));
  }
  EXPECT_THAT(folder.refusal("[[workload]]\ncommand = ' '"), HasSubstr("the command is empty"));
}

}  // namespace
}  // namespace cowatt
