#include "cli/interruption.hpp"

#include <csignal>

namespace cowatt::cli {
namespace {

std::atomic<bool> interrupted = false;
static_assert(std::atomic<bool>::is_always_lock_free);

}  // namespace

const std::atomic<bool>& catch_interruptions() {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction earlier = {};
    sigaction(number, nullptr, &earlier);
    // What nohup or a shell has told the process to ignore stays ignored.
    if (earlier.sa_handler != SIG_IGN) {
      sigaction(number, &action, nullptr);
    }
  }
  return interrupted;
}

}  // namespace cowatt::cli
