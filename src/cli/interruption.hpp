#pragma once

#include <atomic>

namespace cowatt::cli {

/// From now on SIGINT, SIGTERM and SIGHUP set the returned flag, so that the GPU's queues can
/// drain. A second signal of the same kind ends the process at once.
const std::atomic<bool>& catch_interruptions();

}  // namespace cowatt::cli
