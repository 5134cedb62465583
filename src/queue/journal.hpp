#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/descriptor.hpp"
#include "queue/entry.hpp"

namespace cowatt::queue {

/// What a journal says of one attempt.
struct Record {
  /// The name of its log, which identifies it.
  std::string log;
  std::string key;
  /// In seconds since 1970.
  double began_at_s = 0;
  std::string devices;
  /// Of the MPS daemon that it was sent to, or empty.
  std::string pipe_folder;
  /// Its keeper's.
  int pid = 0;
  /// The state that cowatt began to end it with.
  std::optional<State> stopped;
  /// Since then it has become safe to kill.
  bool released = false;
  std::optional<int> exit_code;
  /// As cowatt judged it.
  std::optional<State> state;
  std::optional<double> time_s;
};

/// A file to which a run and its jobs' keepers append a line for each event (docs/formats.md). It
/// is complete whenever cowatt dies, so no job's fate depends on cowatt's memory.
class Journal {
 public:
  /// The descriptor under which a keeper has the file.
  static constexpr int kKeepersDescriptor = 9;

  /// Reads what there is in `folder`. Throws an input error if a newer cowatt wrote it.
  explicit Journal(std::filesystem::path folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] bool exists() const;
  /// In the order of their starts. Those that this object wrote are not among them.
  [[nodiscard]] const std::vector<Record>& records() const { return records_; }
  /// Reads what keepers have added to these records.
  void refresh();
  /// Whether the attempt's keeper is a process of this host.
  [[nodiscard]] bool keeper_lives(const Record& record) const;
  /// Whether that is so, or any process on any host still has its log as its output.
  [[nodiscard]] bool held(const Record& record) const;

  /// The rest need this, which makes the folder and the file if they are absent.
  void open();
  [[nodiscard]] int descriptor() const { return file_.number(); }
  /// These throw a machine error if they cannot write.
  void start(const Record& record);
  void stop(const std::string& log, State state);
  void release(const std::string& log);
  void end(const std::string& log, const Result& result);
  /// Makes all that was written outlast a power cut.
  void sync();

 private:
  void append(const std::string& line);
  void take(const std::string& line, bool first_reading);

  std::filesystem::path folder_;
  Descriptor file_;
  bool unsynced_ = false;
  std::vector<Record> records_;
  std::map<std::string, std::size_t> positions_;
  std::streamoff read_bytes_ = -1;
};

}  // namespace cowatt::queue
