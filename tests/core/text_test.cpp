#include "core/text.hpp"

#include <gmock/gmock.h>

#include <array>

#include "core/text_file.hpp"
#include "core/written_number.hpp"
#include "support/errors.hpp"

namespace cowatt {
namespace {

using ::testing::ElementsAre;

TEST(Text, TrimsSplitsAndJoins) {
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(lower("GEMM-É"), "gemm-É");
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_EQ(join(split("a,,b,", ','), "; "), "a; ; b; ");
  EXPECT_EQ(count_of(1, "trial"), "1 trial");
  EXPECT_EQ(count_of(0, "trial"), "0 trials");
}

TEST(Text, SpellsOutControlCharacters) {
  EXPECT_EQ(printable("a\x1b[2J\n\x7fé"), "a\\x1b[2J\\x0a\\x7fé");
  EXPECT_EQ(printable("\u009b2J\u0080\u009f"), "\\u009b2J\\u0080\\u009f");
  EXPECT_EQ(printable("\u00a0±Û€"), "\u00a0±Û€");
  EXPECT_EQ(excerpt(std::string(200, 'x')), std::string(80, 'x') + "...");
}

TEST(Text, ParsesOnlyWholeFiniteNumbers) {
  EXPECT_EQ(parse_number(" +1.5e3 "), 1500);
  EXPECT_EQ(parse_integer("-12"), -12);
  for (const char* bad : {"", "nan", "inf", "1e999", "1,5", "1.5x", "+-1", "0x10"}) {
    EXPECT_FALSE(parse_number(bad)) << bad;
  }
  EXPECT_FALSE(parse_integer("1.0"));
  EXPECT_FALSE(parse_integer("99999999999999999999"));
}

TEST(Text, SuggestsOnlyACloseChoice) {
  constexpr std::array<std::string_view, 2> kChoices{"triad", "nbody"};
  const auto error = [&](std::string_view name) {
    return test::error_of(Fault::input, [&] { return parse_choice(name, kChoices, "workload"); });
  };
  EXPECT_EQ(parse_choice(" NBody ", kChoices, "workload"), 1U);
  EXPECT_EQ(error("traid"),
            "unknown workload 'traid' -> did you mean 'triad'? Choose from: triad, nbody");
  EXPECT_EQ(error("stencil"), "unknown workload 'stencil' -> choose from: triad, nbody");
}

TEST(Text, FingerprintIsFnv1a) {
  EXPECT_EQ(fingerprint(""), "cbf29ce484222325");
  EXPECT_EQ(fingerprint("foobar"), "85944171f73967e8");
}

TEST(Text, RecognisesUtf8) {
  EXPECT_TRUE(is_utf8("a é € 😀"));
  for (const char* bad :
       {"\xe9", "\x80", "\xc0\xaf", "\xe2\x82", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"}) {
    EXPECT_FALSE(is_utf8(bad));
    EXPECT_TRUE(is_utf8(repaired_utf8(bad)));
  }
  EXPECT_EQ(repaired_utf8("caf\xe9 é"), "caf\xef\xbf\xbd é");
}

TEST(WrittenNumber, GivesAReadingPerDecimalMark) {
  const auto expect = [](std::string_view text, std::optional<double> point,
                         std::optional<double> comma) {
    EXPECT_EQ(readings_of(text).with_point, point) << text;
    EXPECT_EQ(readings_of(text).with_comma, comma) << text;
  };
  expect("15", 15, 15);
  expect("-1,5", {}, -1.5);
  expect("1,500", 1500, 1.5);
  expect("0.500", 0.5, {});
  expect("1234,500", {}, 1234.5);
  expect("1.234,5", {}, 1234.5);
  expect("1,234,567", 1234567, {});
  expect("1'234.5", 1234.5, {});
  expect("1 234", 1234, 1234);
  expect("1,234E+03", {}, 1234);
  expect("1,23,4", {}, {});
  expect("1 2", {}, {});
}

}  // namespace
}  // namespace cowatt
