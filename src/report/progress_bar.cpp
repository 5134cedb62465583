#include "report/progress_bar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "core/text.hpp"
#include "report/table.hpp"

namespace cowatt {
namespace {

/// Drops whole characters from the end until `text` fits.
std::string clipped(std::string text, std::size_t columns) {
  while (display_width(text) > columns) {
    while ((static_cast<unsigned char>(text.back()) & 0xc0U) == 0x80U && text.size() > 1) {
      text.pop_back();
    }
    text.pop_back();
  }
  return text;
}

}  // namespace

std::string rough_duration(double seconds) {
  if (seconds < 89.5) {
    return fmt::format("{:.0f} s", seconds);
  }
  const long minutes = std::lround(seconds / 60);
  return minutes < 60 ? fmt::format("{} min", minutes)
                      : fmt::format("{} h {:02} min", minutes / 60, minutes % 60);
}

void ProgressBar::show(const Progress& progress) {
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  const std::string status = fmt::format("{:3.0f}%, about {} left: {}", std::floor(100 * fraction),
                                         rough_duration(progress.left_s), progress.stage);
  if (columns_) {
    constexpr std::size_t kCells = 20;
    const auto filled = static_cast<std::size_t>(fraction * kCells);
    const std::string line =
        fmt::format("[{}{}] {}, {}", std::string(filled, '#'), std::string(kCells - filled, '-'),
                    status, printable(progress.activity));
    out_ << '\r' + clipped(line, *columns_ - 1) + "\033[K" << std::flush;
    drawn_ = true;
    return;
  }
  const int tenth = static_cast<int>(10 * fraction);
  if (progress.stage != logged_stage_ || tenth > logged_tenth_) {
    out_ << status << '\n' << std::flush;
    logged_stage_ = progress.stage;
    logged_tenth_ = tenth;
  }
}

void ProgressBar::say(const std::string& line) {
  erase();
  out_ << printable(line) << '\n' << std::flush;
}

void ProgressBar::erase() {
  if (drawn_) {
    out_ << "\r\033[K" << std::flush;
    drawn_ = false;
  }
}

}  // namespace cowatt
