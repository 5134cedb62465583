#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace cowatt {

inline constexpr const char* kMpsProgram = "nvidia-cuda-mps-control";

struct MpsState {
  std::set<int> servers;
  /// From each client to its server.
  std::map<int, int> clients;
  /// A client's fatal fault has reached all the others, and new ones are refused until they end.
  bool faulted = false;
};

/// Talks to the MPS daemon in one pipe folder, through NVIDIA's control program.
class MpsControl {
 public:
  explicit MpsControl(std::filesystem::path pipe_folder) : pipe_folder_(std::move(pipe_folder)) {}

  [[nodiscard]] const std::filesystem::path& pipe_folder() const { return pipe_folder_; }

  /// The reply to one command, trimmed. Empty if no daemon gives one.
  [[nodiscard]] std::optional<std::string> ask(const std::string& command,
                                               double timeout_s = 5) const;
  [[nodiscard]] std::optional<MpsState> state() const;
  /// Has the server take a client's work off the GPU. True once the client may be killed. A second
  /// request for one client can hang the daemon, so this object gives the first answer again.
  [[nodiscard]] bool terminate_client(int server, int client) const;

 private:
  std::filesystem::path pipe_folder_;
  /// By client, for as long as the server lists it.
  mutable std::map<int, bool> terminated_;
};

}  // namespace cowatt
