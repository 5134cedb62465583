#pragma once

#include <atomic>

#include "queue/halt.hpp"

namespace cowatt::cli {

/// From now on SIGINT, SIGTERM and SIGHUP set the returned flag, so that the GPU's queues can
/// drain. A second signal of the same kind ends the process at once.
const std::atomic<bool>& catch_interruptions();

/// The same for a queue. SIGINT and SIGHUP drain it, and a second SIGINT or SIGTERM ends its jobs.
/// A SIGINT after that ends the process at once, and leaves them running.
const std::atomic<queue::Halt>& catch_halts();

}  // namespace cowatt::cli
