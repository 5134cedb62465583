#include "queue/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt::queue {
namespace {

constexpr const char* kFile = "journal";
constexpr int kVersion = 1;

std::optional<State> state_named(const std::string& name) {
  const auto* found = std::ranges::find(kStateNames, name);
  return found == kStateNames.end()
             ? std::nullopt
             : std::optional(static_cast<State>(found - kStateNames.begin()));
}

std::optional<int> small_number(const std::string& text) {
  const auto number = parse_integer(text);
  return number >= 0 && number < (1 << 30) ? std::optional(static_cast<int>(*number))
                                           : std::nullopt;
}

}  // namespace

Journal::Journal(std::filesystem::path folder) : folder_(std::move(folder)) { refresh(); }

bool Journal::exists() const {
  std::error_code ignored;
  return std::filesystem::exists(folder_ / kFile, ignored);
}

void Journal::refresh() {
  const bool first_reading = read_bytes_ < 0;
  read_bytes_ = std::max<std::streamoff>(read_bytes_, 0);
  std::ifstream file(folder_ / kFile);
  if (!file && exists()) {
    throw Error(Fault::machine, fmt::format("cannot read {}", display_name(folder_ / kFile)),
                "check its permissions");
  }
  file.seekg(read_bytes_);
  // A last line without its newline is still being written, or was cut off.
  for (std::string line; std::getline(file, line) && !file.eof();) {
    read_bytes_ += static_cast<std::streamoff>(line.size() + 1);
    take(line, first_reading);
  }
}

void Journal::take(const std::string& line, bool first_reading) {
  std::vector<std::string> words = split(line, '\t');
  words.resize(std::max<std::size_t>(words.size(), 6));
  const std::string& event = words[0];
  if (event == "cowatt-journal" && parse_integer(words[1]) > kVersion) {
    throw Error(Fault::input, fmt::format("a newer cowatt wrote {}", display_name(folder_ / kFile)),
                "use that version, or give --logs another folder");
  }
  if (event == "start" && first_reading && parse_number(words[3])) {
    positions_[words[1]] = records_.size();
    records_.push_back({.log = words[1],
                        .key = words[2],
                        .began_at_s = parse_number(words[3]).value_or(0),
                        .devices = words[4],
                        .pipe_folder = words[5]});
  }
  const auto position = positions_.find(words[1]);
  if (position == positions_.end()) {
    return;
  }
  Record& record = records_[position->second];
  if (event == "pid") {
    record.pid = small_number(words[2]).value_or(0);
  } else if (event == "stop") {
    record.stopped = state_named(words[2]);
  } else if (event == "release") {
    record.released = true;
  } else if (event == "exit") {
    record.exit_code = small_number(words[2]);
  } else if (event == "end" && parse_number(words[4])) {
    record.state = state_named(words[2]);
    record.exit_code = small_number(words[3]);
    record.time_s = parse_number(words[4]);
  }
}

bool Journal::keeper_lives(const Record& record) const {
  std::error_code ignored;
  return std::filesystem::equivalent(fmt::format("/proc/{}/fd/{}", record.pid, kKeepersDescriptor),
                                     folder_ / kFile, ignored);
}

bool Journal::held(const Record& record) const {
  const Descriptor log(::open((folder_ / record.log).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return (log && !log.try_lock()) || keeper_lives(record);
}

void Journal::open() {
  std::error_code ignored;
  std::filesystem::create_directories(folder_, ignored);
  file_ = Descriptor(folder_ / kFile, O_WRONLY | O_CREAT | O_APPEND);
  // The first newline ends a line that was cut off.
  append(fmt::format("\ncowatt-journal\t{}", kVersion));
}

void Journal::append(const std::string& line) {
  if (!file_.write(line + '\n')) {
    const std::string cause = errno_text();
    throw Error(Fault::machine,
                fmt::format("cannot write {}: {}", display_name(folder_ / kFile), cause),
                "make room there; running jobs go on, and --resume takes the queue up");
  }
  unsynced_ = true;
}

void Journal::start(const Record& record) {
  append(fmt::format("start\t{}\t{}\t{:.3f}\t{}\t{}", record.log, record.key, record.began_at_s,
                     record.devices, record.pipe_folder));
}

void Journal::stop(const std::string& log, State state) {
  append(fmt::format("stop\t{}\t{}", log, to_string(state)));
}

void Journal::release(const std::string& log) { append("release\t" + log); }

void Journal::end(const std::string& log, const Result& result) {
  append(fmt::format("end\t{}\t{}\t{}\t{:.3f}", log, to_string(result.state),
                     result.exit_code.value_or(-1), result.time_s.value_or(-1)));
}

void Journal::sync() {
  if (std::exchange(unsynced_, false)) {
    fdatasync(file_.number());
  }
}

}  // namespace cowatt::queue
