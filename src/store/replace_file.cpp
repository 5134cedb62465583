#include "store/replace_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "core/error.hpp"
#include "core/text_file.hpp"

namespace cowatt {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* stream) const noexcept { static_cast<void>(std::fclose(stream)); }
};
using Stream = std::unique_ptr<std::FILE, Close>;

void require(bool succeeded) {
  if (!succeeded) {
    throw std::system_error(errno, std::generic_category());
  }
}

Stream open_stream(const fs::path& file, const char* mode) {
  Stream stream(std::fopen(file.c_str(), mode));
  require(stream != nullptr);
  return stream;
}

void write_all(const Stream& stream, std::string_view content) {
  require(std::fwrite(content.data(), 1, content.size(), stream.get()) == content.size() &&
          std::fflush(stream.get()) == 0);
}

void write_and_rename(const fs::path& file, const fs::file_status& status,
                      std::string_view content) {
  require(!fs::exists(status) || access(file.c_str(), W_OK) == 0);
  const fs::path draft =
      file.parent_path() / fmt::format(".cowatt-{:08x}.tmp", std::random_device()());
  const Stream stream = open_stream(draft, "wx");
  std::error_code ignored;
  if (fs::exists(status)) {
    fs::permissions(draft, status.permissions(), ignored);  // Some file systems have none.
  }
  try {
    write_all(stream, content);
    require(fsync(fileno(stream.get())) == 0);
    fs::rename(draft, file);
  } catch (const std::system_error&) {
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace

void replace_file(const fs::path& file, std::string_view content) {
  try {
    const fs::file_status status = fs::status(file);
    if (!fs::exists(status)) {
      write_and_rename(file, status, content);
    } else if (fs::is_regular_file(status)) {
      write_and_rename(fs::canonical(file), status, content);
    } else {
      write_all(open_stream(file, "w"), content);
    }
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    const bool disk = code == ENOSPC || code == EDQUOT || code == EFBIG || code == EIO;
    throw Error(disk ? Fault::machine : Fault::input,
                fmt::format("cannot write {}: {}", display_name(file), error.code().message()),
                disk ? "free some space, or write it elsewhere"
                     : "name a file that you may write, in a folder that exists");
  }
}

}  // namespace cowatt
