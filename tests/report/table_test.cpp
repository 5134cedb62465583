#include "report/table.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

namespace cowatt {
namespace {

TEST(TextTable, AlignsByColumnsNotBytes) {
  TextTable table({{"Name"}, {"Gain", TextTable::Align::right}, {"Note"}});
  table.add_row({"größe", "1.5×", "ok"});
  table.add_row({"行列積", "12.25×"});
  EXPECT_EQ(table.text(1),
            " Name      Gain  Note\n"
            " größe     1.5×  ok\n"
            " 行列積  12.25×\n");
}

TEST(TextTable, SpellsOutControlCharacters) {
  TextTable table({{"Name"}});
  table.add_row({"a\x1b[2J\n"});
  EXPECT_EQ(table.text(), "Name\na\\x1b[2J\\x0a\n");
}

TEST(TextTable, RefusesARowThatIsTooLong) {
  TextTable table({{"Name"}});
  EXPECT_THROW(table.add_row({"a", "b"}), std::invalid_argument);
}

TEST(DisplayWidth, KnowsCombiningWideAndBrokenCharacters) {
  EXPECT_EQ(display_width("e\u0301"), 1);
  EXPECT_EQ(display_width("\U0001F600"), 2);
  EXPECT_EQ(display_width("\xff\xc3-\xe2\x82"), 5);
}

}  // namespace
}  // namespace cowatt
