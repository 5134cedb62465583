#include "support/browser.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "core/text.hpp"

namespace cowatt::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::chrono::milliseconds kPatience{120'000};
constexpr std::chrono::milliseconds kPause{50};

/// Our end and the browser's, which lies above the descriptors 3 and 4 that it is copied to. Unlike
/// a pipe, a socket pair can be written without SIGPIPE.
std::array<int, 2> channel() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::runtime_error("cannot make a channel to the browser");
  }
  const int high = fcntl(ends[1], F_DUPFD_CLOEXEC, 10);
  close(ends[1]);
  return {ends[0], high};
}

}  // namespace

std::optional<fs::path> Browser::find() {
  if (const char* named = std::getenv("COWATT_BROWSER")) {
    return named;
  }
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split(path != nullptr ? path : "", ':')) {
    if (fs::path program = fs::path(folder) / "chromium"; access(program.c_str(), X_OK) == 0) {
      return program;
    }
  }
  return std::nullopt;
}

Browser::Process::Process(const fs::path& program, const ScratchFolder& home) {
  std::vector<std::string> words{"env",
                                 "HOME=" + home.path().string(),
                                 "DBUS_SYSTEM_BUS_ADDRESS=disabled:",
                                 "DBUS_SESSION_BUS_ADDRESS=disabled:",
                                 program.string(),
                                 "--headless",
                                 "--disable-gpu",
                                 "--remote-debugging-pipe",
                                 "--user-data-dir=" + (home / "profile").string(),
                                 "--no-first-run",
                                 "--disable-background-networking",
                                 "--disable-component-update",
                                 "--disable-dev-shm-usage",
                                 "--no-proxy-server",
                                 "--host-resolver-rules=MAP * ~NOTFOUND",
                                 "--window-size=1280,900"};
  if (geteuid() == 0) {
    words.emplace_back("--no-sandbox");  // Chromium has none for root, and will not start without.
  }
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });

  const auto in = channel();
  const auto out = channel();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, 1, (home / "log").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, 1, 2);
  posix_spawn_file_actions_adddup2(&actions, in[1], 3);
  posix_spawn_file_actions_adddup2(&actions, out[1], 4);
  // A process group of its own lets its children be ended with it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  if (posix_spawnp(&pid, "env", &actions, &attributes, pointers.data(), environ) != 0) {
    pid = 0;  // The first call then finds the channel closed.
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(in[1]);
  close(out[1]);
  commands = in[0];
  answers = out[0];
}

Browser::Process::~Process() {
  // Chromium tidies up and ends once its commands do.
  close(commands);
  pollfd end{.fd = answers, .events = POLLRDHUP};
  poll(&end, 1, 10'000);
  close(answers);
  if (pid > 0) {
    for (int i = 0; i < 100 && waitpid(pid, nullptr, WNOHANG) == 0; ++i) {
      std::this_thread::sleep_for(kPause);
    }
    kill(-pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
}

Browser::Browser(const fs::path& program) : process_(program, home_) {
  call("Browser.setDownloadBehavior", {{"behavior", "allow"},
                                       {"downloadPath", (home_ / "saved").string()},
                                       {"eventsEnabled", true}});
  json target = call("Target.createTarget", {{"url", "about:blank"}});
  target["flatten"] = true;
  session_ = call("Target.attachToTarget", target).at("sessionId");
  for (const char* domain : {"Page", "Runtime", "Log", "Network"}) {
    call(std::string(domain) + ".enable");
  }
}

Browser::~Browser() = default;

void Browser::open(const fs::path& file, const std::string& ready) {
  complaints_.clear();
  requests_.clear();
  address_ = "file://" + fs::absolute(file).string();
  call("Page.navigate", {{"url", address_}});
  const std::string question = "location.href === " + json(address_).dump() + " && " + ready;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (evaluate(question) != true) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the page never became ready: " + join(complaints_, "\n"));
    }
    std::this_thread::sleep_for(kPause);
  }
}

json Browser::evaluate(const std::string& expression) {
  const json answer =
      call("Runtime.evaluate",
           {{"expression", expression}, {"returnByValue", true}, {"userGesture", true}});
  if (answer.contains("exceptionDetails")) {
    throw std::runtime_error(expression + " threw " + answer.at("exceptionDetails").dump());
  }
  return answer.at("result").value("value", json());
}

std::string Browser::download(const std::string& selector, const std::string& name) {
  // Chromium drops a page's downloads beyond ten in a second.
  std::this_thread::sleep_for(3 * kPause);
  const int before = downloads_;
  evaluate("document.querySelector(" + json(selector).dump() + ").click()");
  while (downloads_ == before) {
    receive();
  }
  const fs::path file = home_ / "saved" / name;
  std::string content = read_file(file);
  fs::remove(file);
  return content;
}

json Browser::call(const std::string& method, const json& parameters) {
  json command{{"id", ++calls_}, {"method", method}};
  if (!parameters.is_null()) {
    command["params"] = parameters;
  }
  if (!session_.empty()) {
    command["sessionId"] = session_;
  }
  const std::string text = command.dump();
  send(process_.commands, text.c_str(), text.size() + 1, MSG_NOSIGNAL);
  for (;;) {
    if (json message = receive(); message.value("id", 0) == calls_) {
      if (message.contains("error")) {
        throw std::runtime_error(method + " failed: " + message.at("error").dump());
      }
      return std::move(message.at("result"));
    }
  }
}

json Browser::receive() {
  while (received_.find('\0') == std::string::npos) {
    std::array<char, 1 << 16> block{};
    pollfd wait{.fd = process_.answers, .events = POLLIN};
    const ssize_t size = poll(&wait, 1, static_cast<int>(kPatience.count())) > 0
                             ? read(process_.answers, block.data(), block.size())
                             : 0;
    if (size <= 0) {
      throw std::runtime_error("the browser does not answer: " + join(complaints_, "\n") +
                               read_file(home_ / "log"));
    }
    received_.append(block.data(), static_cast<std::size_t>(size));
  }
  const std::size_t end = received_.find('\0');
  json message = json::parse(received_.substr(0, end));
  received_.erase(0, end + 1);

  const std::string event = message.value("method", "");
  if (event == "Runtime.consoleAPICalled" || event == "Runtime.exceptionThrown" ||
      event == "Log.entryAdded") {
    complaints_.push_back(message.at("params").dump());
  } else if (event == "Page.javascriptDialogOpening") {
    throw std::runtime_error("the page opened a dialogue: " + message.dump());
  } else if (event == "Network.requestWillBeSent") {
    const std::string address = message.at("params").at("request").at("url");
    if (address != address_ && !address.starts_with("data:")) {
      requests_.push_back(address);
    }
  } else if (event == "Browser.downloadProgress") {
    downloads_ += message.at("params").at("state") == "inProgress" ? 0 : 1;
  }
  return message;
}

}  // namespace cowatt::test
