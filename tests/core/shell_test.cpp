#include "core/shell.hpp"

#include <gmock/gmock.h>

#include "core/units.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Shell, QuotesOnlyWhatAShellWouldRead) {
  EXPECT_EQ(shell_line(std::vector<std::string>{"A=b", "--x=1", "", "it's $HOME"}),
            R"('A=b' --x=1 '' 'it'\''s $HOME')");
}

TEST(Shell, SplitsWordsAndOperatorsUpToAComment) {
  EXPECT_THAT(shell_words(R"(a\ b 'c|' "d\"" x#y&&e # f)"),
              ElementsAre(ShellWord{"a b"}, ShellWord{"c|"}, ShellWord{"d\""}, ShellWord{"x#y"},
                          ShellWord{"&&", true}, ShellWord{"e"}));
}

TEST(Units, ReadSizesAndTimesAsPeopleWriteThem) {
  EXPECT_EQ(parse_size("1.5 gib"), 1.5 * 0x1p30);
  EXPECT_EQ(parse_size("4G"), 0x1p32);
  EXPECT_EQ(parse_size("500MB"), 5e8);
  EXPECT_EQ(parse_duration("90"), 90);
  EXPECT_EQ(parse_duration("5m"), 300);
  EXPECT_EQ(parse_duration("250ms"), 0.25);
  for (const char* bad : {"4", "-1GB", "nanGB", "GB", ""}) {
    EXPECT_THAT(test::error_of(Fault::input, [&] { return parse_size(bad); }),
                HasSubstr("is not a size"));
  }
  EXPECT_THAT(test::error_of(Fault::input, [] { return parse_size("1,5 GiB"); }),
              HasSubstr("a comma is ambiguous"));
  EXPECT_THAT(test::error_of(Fault::input, [] { return parse_duration("1,5h"); }),
              HasSubstr("a comma is ambiguous"));
}

}  // namespace
}  // namespace cowatt
