#include "workloads/user/progress_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "core/error.hpp"
#include "core/escapes.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt {
namespace {

/// Of a longer line only this much at each end is kept, since std::regex recurses on every letter.
constexpr std::size_t kEndBytes = 1000;
constexpr std::size_t kTailLines = 3;

std::string shown(const std::string& line) {
  constexpr std::size_t kWidth = 200;
  return repaired_utf8(printable(line.substr(0, kWidth))) + (line.size() > kWidth ? "..." : "");
}

}  // namespace

struct ProgressReader::Pattern {
  std::regex regex;
};

ProgressReader::ProgressReader(const std::string& pattern) {
  if (pattern.empty()) {
    return;
  }
  const auto refusal = [&](std::string_view why, const std::string& remedy) {
    return Error(Fault::input, fmt::format("the progress pattern '{}' {}", excerpt(pattern), why),
                 remedy);
  };
  if (pattern.size() > kEndBytes) {
    throw refusal("is too long", "match only the part of a line that shows progress");
  }
  // libstdc++ lets such a count or back reference overflow.
  if (std::regex_search(pattern, std::regex(R"([\\{,]\d{10})"))) {
    throw refusal("has a number that is too large", "keep counts under ten digits");
  }
  try {
    pattern_ = std::make_shared<const Pattern>(Pattern{std::regex(pattern)});
  } catch (const std::regex_error&) {
    throw refusal("is not a regular expression",
                  R"(use JavaScript's syntax, as in 'step (\d+)', with \ before a plain bracket)");
  }
  if (pattern_->regex.mark_count() > 1) {
    throw refusal("has several groups", "keep one for the count, and write the others as (?:...)");
  }
  if (std::regex_search("", pattern_->regex)) {
    throw refusal("matches empty text", "have it match at least one letter");
  }
}

void ProgressReader::extend_line(std::string_view text) {
  line_ += text;
  if (line_.size() > 2 * kEndBytes + 1) {
    line_.replace(kEndBytes, line_.size() - 2 * kEndBytes, "\n");
  }
}

std::vector<Milestone> ProgressReader::read(std::string_view output, double time_s) {
  std::vector<Milestone> found;
  while (!output.empty()) {
    const std::size_t end = output.find_first_of("\r\n");
    if (end != 0) {
      extend_line(output.substr(0, end));
      line_s_ = time_s;
    }
    if (end == std::string_view::npos) {
      break;
    }
    output.remove_prefix(end + 1);
    const double before = units_;
    search(without_escapes(line_));
    line_.clear();
    if (units_ > before) {
      if (!found.empty() && found.back().time_s == line_s_) {
        found.pop_back();
      }
      found.push_back({line_s_, units_});
    }
  }
  return found;
}

std::vector<Milestone> ProgressReader::end_run() {
  std::vector<Milestone> found = read("\n", line_s_);
  count_.reset();
  return found;
}

void ProgressReader::search(const std::string& line) {
  if (trim(line).empty()) {
    return;
  }
  tail_.push_back(line);
  if (tail_.size() > kTailLines) {
    tail_.pop_front();
  }
  if (!pattern_) {
    return;
  }
  for (std::sregex_iterator at(line.begin(), line.end(), pattern_->regex), end; at != end; ++at) {
    if (at->size() == 1) {
      ++units_;
      continue;
    }
    std::string digits = at->str(1);
    std::erase(digits, ',');
    if (const auto count = parse_number(digits); count >= 0 && count < 1e15) {
      count_to(*count);
    }
  }
}

void ProgressReader::count_to(double count) {
  if (count_ == count) {
    return;
  }
  if (count_ && count > *count_) {
    stride_ = count - *count_;
  }
  // A count may begin anywhere, as after a checkpoint, and begin again with an epoch or a run.
  units_ += stride_.value_or(std::max(count, 1.0));
  count_ = count;
}

std::vector<std::string> ProgressReader::tail() const {
  std::vector<std::string> lines(tail_.size());
  std::ranges::transform(tail_, lines.begin(), shown);
  if (!trim(line_).empty()) {
    lines.push_back(shown(without_escapes(line_)));
  }
  return lines;
}

}  // namespace cowatt
