#pragma once

#include <string_view>

namespace cowatt {

/// Raise it when the products or their checks change, so that stored results are not reused.
inline constexpr int kCanaryVersion = 1;
/// After this long the parent ends the child.
inline constexpr double kCanaryPatienceS = 90;

/// Starts a line that describes a wrong shape.
inline constexpr std::string_view kCanaryWrong = "canary wrong ";
/// Starts the closing line: the counts of shapes, of wrong shapes and of SMs, and 1 if the driver
/// says that this is an MPS client.
inline constexpr std::string_view kCanaryDone = "canary done ";

/// Checks matrix products on the first visible GPU and prints those lines. It then keeps its
/// context until standard input ends, so that the parent can find it among the daemon's clients.
void serve_canary();

}  // namespace cowatt
