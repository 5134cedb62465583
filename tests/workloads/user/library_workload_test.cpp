#include "workloads/user/library_workload.hpp"

#include <gmock/gmock.h>

#include "core/build_info.hpp"
#include "workloads/user/host_compute.hpp"
#include "workloads/user/study_folder.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace cowatt::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Optional;

Workload sound(const std::string& options = "") {
  return library_workload(fixture_library("sound"), options);
}

std::string refusal(const std::filesystem::path& file, const std::string& options = "") {
  return error_of(Fault::input, [&] { return library_workload(file, options); });
}

TEST(LibraryWorkload, DescribesItself) {
  const Workload workload = sound();
  EXPECT_EQ(workload.name, "echo");
  EXPECT_EQ(workload.demand.flops, 2e9);
  EXPECT_EQ(workload.demand.pipe, Pipe::fp64);
  EXPECT_EQ(workload.demand.dram_bytes, 3e8);
  EXPECT_EQ(workload.demand.memory_bytes, 4e8);
  EXPECT_EQ(sound("unnamed").name, "libsound");
}

TEST(LibraryWorkload, OptionsAndContentAreItsIdentity) {
  const ScratchFolder folder;
  const std::string content = read_file(fixture_library("sound"));
  EXPECT_EQ(library_workload(folder.write("same.so", content)).source_hash, sound().source_hash);
  EXPECT_NE(library_workload(folder.write("other.so", content + " ")).source_hash,
            sound().source_hash);
  EXPECT_NE(sound("n=1").parameters, sound("n=2").parameters);
}

TEST(LibraryWorkload, ABareNameIsAFileInTheCurrentFolder) {
  const auto before = std::filesystem::current_path();
  std::filesystem::current_path(fixture_library("sound").parent_path());
  EXPECT_EQ(refusal("libsound.so"), "<nothing thrown>");
  std::filesystem::current_path(before);
}

TEST(LibraryWorkload, IsProvenOnTheWholeGpuAndThenRunsOnAnyStream) {
  HostCompute compute;
  auto kernel = sound().set_up(compute);
  EXPECT_EQ(compute.stream().log(), "create\nreset\nenqueue on 132\ncheck\n");
  EXPECT_TRUE(kernel->idempotent());

  kernel->reset();
  EXPECT_THAT(kernel->check(), Optional(std::string("the output is poison")));
  HostStream partition(48);
  kernel->enqueue(partition);
  EXPECT_EQ(partition.log(), "enqueue on 48\n");
  EXPECT_EQ(kernel->check(), std::nullopt);

  kernel = nullptr;
  EXPECT_THAT(compute.stream().log(), EndsWith("check\ndestroy\n"));
  EXPECT_FALSE(sound("stateful").set_up(compute)->idempotent());
}

TEST(LibraryWorkload, AFailedSetUpDestroysOnlyWhatWasCreated) {
  for (const auto& [options, message, log] : std::vector<std::array<const char*, 3>>{
           {"no-memory", "libsound.so: create failed: out of memory", ""},
           {"no-launch", "enqueue failed: invalid configuration",
            "create\nreset\nenqueue on 132\ndestroy\n"},
           {"wrong", "wrong output on the whole GPU: the output is poison",
            "create\nreset\nenqueue on 132\ncheck\ndestroy\n"}}) {
    HostCompute compute;
    const Workload workload = sound(options);
    EXPECT_THAT(error_of(Fault::workload, [&] { return workload.set_up(compute); }),
                HasSubstr(message));
    EXPECT_EQ(compute.stream().log(), log);
  }
}

TEST(LibraryWorkload, IsNotCalledOnAStuckGpu) {
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler its_state_is_abandoned_on_purpose;
#endif
  HostCompute compute;
  auto kernel = sound().set_up(compute);
  const std::string before = compute.stream().log();
  compute.stuck = true;
  EXPECT_THROW(static_cast<void>(kernel->check()), Stuck);
  kernel = nullptr;
  EXPECT_EQ(compute.stream().log(), before);

  const StudyFolder folder;
  const auto listed =
      folder.read("[[workload]]\nlibrary='" + fixture_library("sound").string() + "'");
  EXPECT_THROW(listed.front().set_up(compute), Stuck);
}

TEST(LibraryWorkload, RefusesWhatIsNotAWorkload) {
  const ScratchFolder folder;
  EXPECT_THAT(refusal(folder / "gone.so"), HasSubstr("gone.so: no such file"));
  EXPECT_THAT(refusal(folder.write("text.so", "hello")),
              AllOf(HasSubstr("cannot load"), HasSubstr("text.so")));
  EXPECT_THAT(refusal(fixture_library("no_entry")),
              HasSubstr("libno_entry.so: it has no function cowatt_workload_entry"));
  EXPECT_THAT(refusal(fixture_library("null_table")), HasSubstr("returned NULL"));
  EXPECT_THAT(refusal(fixture_library("future")), HasSubstr("version 2 of the interface"));
  EXPECT_THAT(refusal(fixture_library("incomplete")), HasSubstr("its 'reset' is NULL"));
}

TEST(LibraryWorkload, RefusesABadDescription) {
  const auto file = fixture_library("sound");
  EXPECT_THAT(refusal(file, "refused"), HasSubstr("options 'refused': no such ?size"));
  EXPECT_THAT(refusal(file, "bad-name"), HasSubstr("'a\\x1b[2J' cannot name a workload"));
  EXPECT_THAT(refusal(file, "negative"), HasSubstr("declares -1 flops"));
  EXPECT_THAT(refusal(file, "idle"), HasSubstr("declares 0 flops, 0 bytes"));
  EXPECT_THAT(refusal(file, "bad-pipe"), HasSubstr("unknown pipe 7"));
}

TEST(LibraryWorkload, TheExampleDescribesItselfWithoutAGpu) {
  if (COWATT_HAVE_CUDA == 0) {
    GTEST_SKIP() << "built without CUDA";
  }
  const auto library = binary_dir() / "examples/libkmeans.so";
  const auto workloads =
      StudyFolder().read(replaced(read_file(source_dir() / "examples/library/study.toml"),
                                  "../../build/examples/libkmeans.so", library.string()));
  EXPECT_EQ(workloads.front().name, "my-kmeans");
  EXPECT_EQ(workloads.front().demand.flops, 2.0 * 1048576 * 256 * 32);
  for (const char* options : {"points=1000", "points=512x", "points=-512", "size=512"}) {
    EXPECT_THAT(refusal(library, options), HasSubstr("expected points=N"));
  }
}

}  // namespace
}  // namespace cowatt::test
