#include "workloads/user/study_file.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>

#include "workloads/catalog.hpp"
#include "workloads/user/study_folder.hpp"

namespace cowatt::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kStudy = R"([[workload]]
source = "k.cu"
kernel = "scale"
grid = 4
block = 256
arguments = [
  { type = "f32", count = 2, role = "out" },
  { type = "f16", count = [3, 5], role = "in" },
  { type = "i32", value = 7 },
]
)";

class StudyFile : public testing::Test {
 protected:
  StudyFile() {
    folder_.write("k.cu", "// Never compiled.\n");
    folder_.write("two.bin", raw({1, 2}));
  }

  [[nodiscard]] std::string identity(const std::string& text) const {
    const Workload workload = folder_.read(text).front();
    return workload.parameters + " " + workload.source_hash;
  }

  StudyFolder folder_;
};

TEST_F(StudyFile, ListsAllThreeKindsInOrder) {
  std::filesystem::copy_file(fixture_library("sound"), folder_ / "libmine.so");
  const auto workloads = folder_.read(std::string(kStudy) + R"(
[[workload]]
builtin = "triad"
name = "größe"
[[workload]]
library = "libmine.so"
options = "n=3"
)");
  ASSERT_EQ(workloads.size(), 3U);
  EXPECT_EQ(workloads[0].name, "scale");
  EXPECT_EQ(workloads[1].name, "größe");
  EXPECT_EQ(workloads[1].parameters, builtin_workload("triad").parameters);
  EXPECT_EQ(workloads[2].name, "echo");
  EXPECT_EQ(workloads[2].parameters, "options=n=3");
}

TEST_F(StudyFile, DemandComesFromTheBuffersUnlessDeclared) {
  EXPECT_EQ(folder_.read(kStudy).front().demand.dram_bytes, 8 + 30);
  const Demand in_place = folder_.read(replaced(kStudy, "\"out\"", "\"inout\"")).front().demand;
  EXPECT_EQ(in_place.dram_bytes, 2 * 8 + 30);
  EXPECT_EQ(in_place.memory_bytes, 8 + 30);

  const Demand declared =
      folder_.read(std::string(kStudy) + "flops = 2e9\npipe = 'tensor'\nbytes = 5").front().demand;
  EXPECT_EQ(declared.flops, 2e9);
  EXPECT_EQ(declared.pipe, Pipe::tensor);
  EXPECT_EQ(declared.dram_bytes, 5);
}

TEST_F(StudyFile, EachMistakeHasItsLineCauseAndRemedy) {
  struct Mistake {
    const char* from;
    const char* to;
    int line;
    const char* message;
  };
  for (const Mistake& mistake : std::vector<Mistake>{
           {"grid = 4", "grid = = 4", 4, "not valid TOML"},
           {"[[workload]]", "[[workloads]]", 1, "did you mean 'workload'?"},
           {"block", "blok", 5, "unexpected key 'blok' -> did you mean 'block'?"},
           {"source", "sorce", 2, "did you mean 'source'?"},
           {"source = \"k.cu\"", "", 1, "does not say what to run"},
           {"grid = 4", "builtin = 'triad'", 6, "unexpected key 'arguments'"},
           {"grid = 4", "", 1, "'grid' is missing -> add it, as in grid = 1024"},
           {"grid = 4", "grid = '4'", 4, "takes an integer, but has a value of type string"},
           {"grid = 4", "grid = 0", 4, "0 is out of range for 'grid'"},
           {"grid = 4", "grid = [1, 65536]", 4, "from 1 to 65535"},
           {"grid = 4", "grid = [1, 1, 1, 1]", 4, "4 dimensions"},
           {"256", "[64, 32]", 5, "the block has 2048 threads -> use at most 1024"},
           {"k.cu", "gone.cu", 2, "gone.cu: no such file"},
           {"k.cu", ".", 2, "not a regular file"},
           {"\"scale\"", "' '", 3, "name is empty"},
           {"\"scale\"", "3", 3, "takes a string"},
           {"grid", "reference = 'scale'\ngrid", 4, "is the kernel itself"},
           {"grid", "name = \"a\\u001b[2J\"\ngrid", 4, "'name' holds a control character"},
           {"grid", "name = \"a\\u009b2J\"\ngrid", 4, "'name' holds a control character"},
           {"grid", "name = ''\ngrid", 4, "cannot name a workload"},
           {"grid", "options = ['-Iheaders']\ngrid", 4, "list folders in include"},
           {"grid", "include = ['gone']\ngrid", 4, "there is no folder"},
           {"grid", "flops = nan\ngrid", 4, "out of range for 'flops'"},
           {"grid", "bytes = 0\ngrid", 4, "declares no work"},
           {"grid", "pipe = 'fp33'\ngrid", 4, "did you mean 'fp32'?"},
           {"\"out\"", "'in'", 6, "no argument is an output"},
           {"\"out\"", "'out', constant = 0", 7, "does not apply to an 'out' buffer"},
           {"\"out\"", "'out', tolerance = -1", 7, "out of range for 'tolerance'"},
           {"count = 2", "count = 3, expect = 'two.bin'", 7, "8 bytes, but the buffer has 12"},
           {"count = 2, ", "", 7, "either 'value' or 'count'"},
           {"[3, 5]", "[4294967296, 4294967296]", 8, "larger than 1 TiB"},
           {"[3, 5]", "[]", 8, "'count' is empty"},
           {"f16", "float", 8, "unknown type 'float'"},
           {"f16", "u8", 8, "an integer input needs a fill"},
           {"\"in\"", "'in', tolerance = 0", 8, "does not apply to an 'in' buffer"},
           {"\"in\"", "'in', random = [1, 1]", 8, "not a range"},
           {"\"in\"", "'in', random = 3", 8, "not a range"},
           {"\"in\"", "'in', constant = 1e5", 8, "from -65504 to 65504"},
           {"\"in\"", "'in', constant = 1, random = [0, 1]", 8, "more than one fill"},
           {"value = 7", "value = 2147483648", 9, "to 2147483647"},
           {"value = 7", "value = 7.5", 9, "takes an integer"},
           {"{ type = \"i32\", value = 7 }", "7", 9, "'arguments' takes tables"},
       }) {
    EXPECT_THAT(folder_.refusal(replaced(kStudy, mistake.from, mistake.to)),
                AllOf(HasSubstr("study.toml:" + std::to_string(mistake.line) + ": "),
                      HasSubstr(mistake.message)));
  }
}

TEST_F(StudyFile, RefusesAFileWithoutDistinctWorkloads) {
  EXPECT_THAT(folder_.refusal(""), HasSubstr("study.toml:1: the study file lists no workload"));
  EXPECT_THAT(folder_.refusal(std::string(kStudy) + kStudy),
              AllOf(HasSubstr("study.toml:11: the name 'scale' is already used"),
                    HasSubstr("study.toml:1 -> ")));
  EXPECT_THAT(folder_.refusal("[[workload]]\nbuiltin = 'triadd'"),
              AllOf(HasSubstr("study.toml:2: "), HasSubstr("did you mean 'triad'?")));
  EXPECT_THAT(error_of(Fault::input, [&] { return read_study_file(folder_ / "gone.toml"); }),
              HasSubstr("gone.toml: no such file"));
}

TEST_F(StudyFile, DamagedTextIsReadOrRefusedWithItsPlace) {
  EXPECT_TRUE(rc::check([&] {
    std::string text = kStudy;
    const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
    text.replace(at, *rc::gen::inRange<std::size_t>(0, 4), *rc::gen::arbitrary<std::string>());
    const std::string result = folder_.refusal(text);
    RC_ASSERT(result == "<nothing thrown>" || result.find("study.toml:") != std::string::npos);
  }));
}

TEST_F(StudyFile, EverySettingIsPartOfTheIdentity) {
  std::set<std::string> seen{identity(kStudy)};
  for (const auto& [from, to] : std::vector<std::pair<const char*, const char*>>{
           {"scale", "scale<2>"},
           {"grid = 4", "grid = [4, 2]"},
           {"256", "128"},
           {"grid", "shared_bytes = 64\ngrid"},
           {"grid", "reference = 'plain'\ngrid"},
           {"grid", "options = ['-DN=2']\ngrid"},
           {"grid", "flops = 9\ngrid"},
           {"f16", "bf16"},
           {"\"out\"", "'inout'"},
           {"\"out\"", "'out', tolerance = 0.5"},
           {"\"out\"", "'out', expect = 'two.bin'"},
           {"\"in\"", "'in', constant = 0"},
           {"\"in\"", "'in', random = [0, 1]"},
           {"value = 7", "value = 8"},
           {"i32", "f32"},
       }) {
    EXPECT_TRUE(seen.insert(identity(replaced(kStudy, from, to))).second) << to;
  }
}

TEST_F(StudyFile, EveryFileThatIsReadIsPartOfTheIdentity) {
  std::filesystem::create_directories(folder_ / "lib/deep");
  const std::vector<std::pair<const char*, const char*>> files{
      {"k.cu", "#include \"near.h\"\n  # include <deep/far.h>\n#include <cuda_bf16.h>\n"},
      {"near.h", "#include \"k.cu\"\n#define NEXT \\\n  \"macro.h\"\n#include NEXT\n"},
      {"macro.h", "#include CHOSEN\n"},
      {"chosen.h", "\n"},
      {"lib/deep/far.h", "#include \"sibling.h\"\n"},
      {"lib/deep/sibling.h", "\n"},
      {"two.bin", "12345678"}};
  for (const auto& [name, content] : files) {
    folder_.write(name, content);
  }
  const std::string study = replaced(kStudy, "\"out\"", "'inout', file = 'two.bin'") +
                            "include = ['lib']\noptions = ['-DCHOSEN=\"chosen.h\"']";
  const std::string before = identity(study);
  for (const auto& [name, content] : files) {
    std::string changed = content;
    changed.back() = ' ';
    folder_.write(name, changed);
    EXPECT_NE(identity(study), before) << name;
    folder_.write(name, content);
  }
  folder_.write("unrelated.h", "int x;");
  EXPECT_EQ(identity(study), before);
}

TEST_F(StudyFile, MovingTheFolderKeepsTheIdentity) {
  const std::string before = identity(kStudy);
  const ScratchFolder other;
  std::filesystem::copy(folder_.path(), other.path());
  const Workload moved = read_study_file(other / "study.toml").front();
  EXPECT_EQ(moved.parameters + " " + moved.source_hash, before);
}

}  // namespace
}  // namespace cowatt::test
