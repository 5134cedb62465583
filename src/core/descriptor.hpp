#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace cowatt {

/// Owns a file descriptor, which children do not inherit unless it is handed to them.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  /// `flags` are those of open(2). Throws a machine error that names the file.
  Descriptor(const std::filesystem::path& file, int flags);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Whether all of `text` was written. If not, errno says why.
  [[nodiscard]] bool write(std::string_view text) const;
  /// Waits up to `seconds` for input, and appends what there is. False at the end of the input.
  bool read_into(std::string& text, double seconds) const;
  /// Takes the file's lock unless another holds it. The lock lasts until this descriptor and every
  /// copy that a child has are closed. A file system without locks always grants it.
  [[nodiscard]] bool try_lock() const;

 private:
  int number_ = -1;
};

struct PipeEnds {
  Descriptor reading;
  Descriptor writing;
};

[[nodiscard]] PipeEnds open_pipe();

/// What errno says now: "No such file or directory".
[[nodiscard]] std::string errno_text();

}  // namespace cowatt
