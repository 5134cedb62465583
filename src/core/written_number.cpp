#include "core/written_number.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/text.hpp"

namespace cowatt {
namespace {

/// The last three are the no-break space, its narrow form and the typographic apostrophe.
constexpr std::array<std::string_view, 7> kGroupMarks{
    ",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of("0123456789"), text.size());
}

std::optional<double> read_with(std::string_view text, std::string_view decimal_mark) {
  const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  const std::size_t digits = leading_digits(text.substr(sign));
  std::string plain(text.substr(0, sign + digits));
  text.remove_prefix(plain.size());

  if (digits >= 1 && digits <= 3 && plain[sign] != '0' &&
      text.find_first_of("eE") == std::string_view::npos) {
    const auto* mark = std::ranges::find_if(kGroupMarks, [&](std::string_view candidate) {
      return candidate != decimal_mark && text.starts_with(candidate);
    });
    while (mark != kGroupMarks.end() && text.starts_with(*mark) &&
           leading_digits(text.substr(mark->size())) == 3) {
      plain += text.substr(mark->size(), 3);
      text.remove_prefix(mark->size() + 3);
    }
  }
  if (text.starts_with(decimal_mark)) {
    plain += '.';
    text.remove_prefix(1);
  }
  if (text.find('.') != std::string_view::npos) {
    return std::nullopt;
  }
  return parse_number(plain.append(text));
}

}  // namespace

Readings readings_of(std::string_view text) {
  text = trim(text);
  return {.with_point = read_with(text, "."), .with_comma = read_with(text, ",")};
}

}  // namespace cowatt
