#include "core/temporary_folder.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "core/descriptor.hpp"
#include "core/error.hpp"

namespace cowatt {

std::filesystem::path make_temporary_folder(const std::string& prefix) {
  // A socket's whole path must fit in 108 bytes.
  constexpr std::size_t kLongest = 64;
  const char* wished = std::getenv("TMPDIR");
  for (const char* parent : {wished != nullptr ? wished : "", "/tmp"}) {
    std::string name = fmt::format("{}/{}-XXXXXX", parent, prefix);
    if (*parent == '/' && name.size() <= kLongest && mkdtemp(name.data()) != nullptr) {
      return name;
    }
  }
  throw Error(Fault::machine, "cannot make a folder in /tmp: " + errno_text(),
              "set TMPDIR to a writable folder with a short path");
}

}  // namespace cowatt
