#pragma once

#include <filesystem>
#include <string>

#include "core/descriptor.hpp"

namespace cowatt::queue {

/// The folders of one job list's runs, which hold their logs and journals: NAME-HASH-1 and so on.
class RunFolders {
 public:
  /// `name` is for people, and `identity` tells this list from others of that name.
  RunFolders(std::filesystem::path root, const std::string& name, const std::string& identity);

  /// Keeps other programs from running this list while this object lives. Throws an input error if
  /// one is running it.
  void claim();

  /// The newest run's; empty if there is none.
  [[nodiscard]] std::filesystem::path last() const;
  [[nodiscard]] std::filesystem::path next() const;

 private:
  [[nodiscard]] std::int64_t last_number() const;

  std::filesystem::path root_;
  std::string prefix_;
  Descriptor lock_;
};

/// `text` as a short part of a file's name, of letters, digits and dashes.
[[nodiscard]] std::string file_name_part(const std::string& text);

}  // namespace cowatt::queue
