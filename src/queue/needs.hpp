#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/job_record.hpp"
#include "queue/entry.hpp"

namespace cowatt::queue {

/// Where a job's expected memory comes from, from the weakest to the strongest.
enum class Basis { guess, family, seen, declared };

[[nodiscard]] std::string_view to_string(Basis basis);

/// What a job is expected to take.
struct Needs {
  double memory_bytes = 0;
  Basis basis = Basis::guess;
  /// The memory is not its own figure, and no job of its family has shown one in this queue.
  bool unproven = false;
  double cores = 1;
  double host_bytes = 0;
  /// A run with the GPU to itself, of this command or of another in its family.
  std::shared_ptr<const JobRecord> solo;
  bool solo_is_own = false;
};

/// What is known of commands on one model of GPU. Records from other folders are passed over, since
/// "python train.py" is another program there.
class Profiles {
 public:
  /// `folder` is where the jobs run.
  explicit Profiles(std::string folder) : folder_(std::move(folder)) {}

  void learn(const JobRecord& record);
  /// Notes the memory of a job that is still running, or that ended too soon to be recorded.
  void glimpse(const std::string& family, double memory_bytes);

  /// `device_bytes` is the size of the device in question, which no estimate exceeds.
  [[nodiscard]] Needs needs(const Entry& entry, double device_bytes) const;

 private:
  struct Known {
    std::optional<double> memory_bytes;
    std::optional<double> cores;
    double host_bytes = 0;
    std::shared_ptr<const JobRecord> solo;
    /// Whether `memory_bytes` is the peak of a whole run.
    bool whole = false;
    bool glimpsed = false;
  };

  std::string folder_;
  /// By the fingerprint of their text, and by family.
  std::map<std::string, Known, std::less<>> commands_;
  std::map<std::string, Known> families_;
  /// The peaks of the families that this queue has seen on the GPU, and their sum.
  std::map<std::string, double> glimpses_;
  double glimpsed_bytes_ = 0;
};

}  // namespace cowatt::queue
