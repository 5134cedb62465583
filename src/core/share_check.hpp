#pragma once

namespace cowatt {

/// How matrix products fared under one MPS thread share.
struct ShareCheck {
  int share_pct = 0;
  int shapes = 0;
  int wrong_shapes = 0;

  [[nodiscard]] bool passed() const { return shapes > 0 && wrong_shapes == 0; }
  bool operator==(const ShareCheck&) const = default;
};

}  // namespace cowatt
