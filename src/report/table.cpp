#include "report/table.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

#include "core/text.hpp"

namespace cowatt {
namespace {

struct Block {
  char32_t first;
  char32_t last;
  std::size_t width;
};

/// The main Unicode blocks that are not one column wide. `wcwidth` would depend on the locale.
constexpr auto kBlocks = std::to_array<Block>({
    {0x0300, 0x036f, 0},    // Combining accents
    {0x1100, 0x115f, 2},    // Hangul initials
    {0x200b, 0x200f, 0},    // Joiners and direction marks
    {0x2e80, 0xa4cf, 2},    // Kana and ideographs
    {0xac00, 0xd7a3, 2},    // Hangul syllables
    {0xf900, 0xfaff, 2},    // Compatibility ideographs
    {0xfe00, 0xfe0f, 0},    // Variation selectors
    {0xff01, 0xff60, 2},    // Full-width forms
    {0x1f300, 0x1faff, 2},  // Emoji
    {0x20000, 0x3fffd, 2},  // Rare ideographs
});

/// Removes the first character of `text` and returns it. An invalid byte counts as a character.
char32_t take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) >> 6U) == 2; };
  if (length < 2 || length > 4 || length > text.size() ||
      !std::ranges::all_of(text.substr(1, length - 1), continues)) {
    text.remove_prefix(1);
    return lead;
  }
  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  text.remove_prefix(length);
  return code;
}

}  // namespace

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    const auto* block = std::ranges::lower_bound(kBlocks, code, {}, &Block::last);
    width += block != kBlocks.end() && block->first <= code ? block->width : 1;
  }
  return width;
}

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {
  std::vector<std::string> headings;
  headings.reserve(columns_.size());
  for (const Column& column : columns_) {
    headings.push_back(column.heading);
  }
  add_row(std::move(headings));
}

void TextTable::add_row(std::vector<std::string> cells) {
  if (cells.size() > columns_.size()) {
    throw std::invalid_argument("a row has more cells than its table has columns");
  }
  for (std::string& cell : cells) {
    cell = printable(cell);
  }
  rows_.push_back(std::move(cells));
}

std::string TextTable::text(std::size_t indent) const {
  std::vector<std::size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], display_width(row[i]));
    }
  }
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - display_width(row[i]), ' ');
      line += columns_[i].align == Align::left ? row[i] + padding : padding + row[i];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace cowatt
