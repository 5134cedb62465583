#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace cowatt::test {

/// The checkout and the build folder. The variables COWATT_SOURCE_DIR and COWATT_BINARY_DIR
/// override them, for tests carried to another machine.
std::filesystem::path source_dir();
std::filesystem::path binary_dir();

std::string read_file(const std::filesystem::path& file);

/// An empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Returns the file's path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace cowatt::test
