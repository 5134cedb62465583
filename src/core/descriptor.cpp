#include "core/descriptor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <system_error>

#include "core/error.hpp"
#include "core/text_file.hpp"

namespace cowatt {

std::string errno_text() { return std::generic_category().message(errno); }

Descriptor::Descriptor(const std::filesystem::path& file, int flags)
    : number_(open(file.c_str(), flags | O_CLOEXEC, 0666)) {
  if (number_ < 0) {
    const std::string cause = errno_text();
    throw Error(Fault::machine, fmt::format("cannot open {}: {}", display_name(file), cause),
                "check the folder's permissions and free space");
  }
}

Descriptor::~Descriptor() {
  if (number_ >= 0) {
    close(number_);
  }
}

bool Descriptor::write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t count = ::write(number_, text.data(), text.size());
    if (count < 0 && errno != EINTR) {
      return false;
    }
    text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return true;
}

bool Descriptor::read_into(std::string& text, double seconds) const {
  pollfd watched{.fd = number_, .events = POLLIN};
  if (poll(&watched, 1, static_cast<int>(std::ceil(std::clamp(seconds, 0.0, 1e6) * 1e3))) <= 0) {
    return true;
  }
  std::array<char, 1 << 16> buffer;
  const ssize_t count = read(number_, buffer.data(), buffer.size());
  if (count > 0) {
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

bool Descriptor::try_lock() const {
  return flock(number_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

PipeEnds open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error(Fault::machine, "cannot make a pipe: " + errno_text(),
                "raise the limit on open files (ulimit -n)");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace cowatt
