#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/descriptor.hpp"

namespace cowatt {

/// At least one field, and no NUL in any.
using Message = std::vector<std::string>;

/// One end of a socket between two processes of this program.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// If the other end is gone, the message is lost, and `receive` will find that out.
  void send(const Message& message) const;
  /// Empty if no whole message came within `seconds`.
  [[nodiscard]] std::optional<Message> receive(double seconds);
  /// Whether `receive` has found the other end gone.
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  [[nodiscard]] std::optional<Message> take();

  Descriptor socket_;
  std::string received_;
  bool ended_ = false;
};

[[nodiscard]] std::pair<Descriptor, Descriptor> open_socket_pair();

}  // namespace cowatt
