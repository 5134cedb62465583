#pragma once

#include <sys/types.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/paths.hpp"

namespace cowatt::test {

/// Headless Chromium, driven over a private channel by its DevTools protocol. It resolves no host
/// name and opens no port. A failure, a dialogue and a wait of over two minutes throw.
class Browser {
 public:
  /// The program that COWATT_BROWSER names, or else `chromium` on the PATH.
  [[nodiscard]] static std::optional<std::filesystem::path> find();

  explicit Browser(const std::filesystem::path& program);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  /// Forgets the last page's complaints and requests, and waits until `ready` is true in this one.
  void open(const std::filesystem::path& file, const std::string& ready);
  /// The value of a JavaScript expression in the page.
  nlohmann::json evaluate(const std::string& expression);
  /// Clicks the element that `selector` finds, and returns what is then saved as `name`.
  std::string download(const std::string& selector, const std::string& name);

  /// All that reached the console, and uncaught exceptions.
  [[nodiscard]] const std::vector<std::string>& complaints() const { return complaints_; }
  /// Every address that the page asked for, other than its own and `data:` ones.
  [[nodiscard]] const std::vector<std::string>& requests() const { return requests_; }

 private:
  /// The browser's process and its channels.
  struct Process {
    Process(const std::filesystem::path& program, const ScratchFolder& home);
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;
    ~Process();

    pid_t pid = 0;
    int commands = -1;
    int answers = -1;
  };

  nlohmann::json call(const std::string& method, const nlohmann::json& parameters = {});
  /// The next message. Events are recorded on the way.
  nlohmann::json receive();

  ScratchFolder home_;
  Process process_;
  std::string received_;
  std::string session_;
  std::string address_;
  int calls_ = 0;
  int downloads_ = 0;
  std::vector<std::string> complaints_;
  std::vector<std::string> requests_;
};

}  // namespace cowatt::test
