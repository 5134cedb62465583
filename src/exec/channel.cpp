#include "exec/channel.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "core/error.hpp"
#include "core/text.hpp"

namespace cowatt {

// A message is its length on a line, and then its fields with NULs between them.
void Channel::send(const Message& message) const {
  const std::string body = join(message, std::string(1, '\0'));
  const std::string frame = std::to_string(body.size()) + '\n' + body;
  for (std::string_view left = frame; !left.empty();) {
    const ssize_t count = ::send(socket_.number(), left.data(), left.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) {
      return;
    }
    left.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
}

std::optional<Message> Channel::take() {
  const std::size_t header = received_.find('\n');
  if (header == std::string::npos) {
    return std::nullopt;
  }
  const std::string_view text = received_;
  const auto length = static_cast<std::size_t>(parse_integer(text.substr(0, header)).value_or(0));
  if (text.size() - header - 1 < length) {
    return std::nullopt;
  }
  Message message = split(text.substr(header + 1, length), '\0');
  received_.erase(0, header + 1 + length);
  return message;
}

std::optional<Message> Channel::receive(double seconds) {
  if (auto message = take()) {
    return message;
  }
  ended_ = ended_ || !socket_.read_into(received_, seconds);
  return take();
}

std::pair<Descriptor, Descriptor> open_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(Fault::machine, "cannot make a socket: " + errno_text(),
                "raise the limit on open files (ulimit -n)");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace cowatt
