#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/share_check.hpp"
#include "exec/mps_daemon.hpp"
#include "store/store.hpp"

namespace cowatt {

inline constexpr const char* kCanaryWarning =
    "a share that passes the canary is not proven safe: it tries a few bf16 products with one "
    "cuBLAS, and other shapes, types or libraries can still give wrong results without any error";

/// The hidden subcommand with which this program starts itself to run `serve_canary`.
inline constexpr const char* kCanaryCommand = "mps-canary";

struct CanaryRun {
  ShareCheck check;
  /// What the share came to.
  int sms = 0;
  /// One for each wrong shape, such as "4096x8x4096: 62% unwritten".
  std::vector<std::string> faults;
};

/// Multiplies matrices in a child process, a client of `daemon` with that share. Call it while the
/// daemon has no other client. Throws if the child fails, hangs or turns out not to be a client.
[[nodiscard]] CanaryRun run_canary(const MpsDaemon& daemon, int share_pct);

/// All that a result depends on: its key in the store.
[[nodiscard]] std::string canary_system(const MpsDaemon& daemon, const std::string& gpu_name,
                                        const std::string& driver);

/// One result for each of `shares_pct`, in that order. Those that `store` has are reused; the
/// others are run, one at a time, and stored. `store` may be null.
[[nodiscard]] std::vector<ShareCheck> check_shares(const MpsDaemon& daemon,
                                                   const std::string& gpu_name,
                                                   const std::string& driver,
                                                   std::span<const int> shares_pct, Store* store);

}  // namespace cowatt
