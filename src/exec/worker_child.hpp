#pragma once

#include <atomic>

namespace cowatt {

/// The hidden subcommand with which this program starts itself to run `serve_worker`.
inline constexpr const char* kWorkerCommand = "worker";
/// A worker's descriptors: its channel, and the lifeline of its MPS daemon.
inline constexpr int kWorkerChannel = 3;
inline constexpr int kWorkerLifeline = 4;

/// The other side of a `Worker`. It answers requests until the channel ends or `stopping` is set,
/// and then lets queued kernels finish or ends its command safely.
///
/// | Request                                                | Reply after "ok"          |
/// |--------------------------------------------------------|---------------------------|
/// | kernel TIMEOUT ARGUMENT NAME                           | SOURCE_HASH               |
/// | command TIMEOUT LINE PROGRESS FOLDER MPS NAME VALUE... |                           |
/// | open, reset, start ITERATIONS, stop                    |                           |
/// | check                                                  | the problem, if any       |
/// | idempotent, busy, iterations, runs                     | a whole number            |
/// | milestones FIRST                                       | TIME ITERATIONS...        |
///
/// The other replies are "stuck CAUSE" and "error FAULT CAUSE REMEDY".
void serve_worker(const std::atomic<bool>& stopping);

}  // namespace cowatt
