#pragma once

namespace cowatt::queue {

/// What the user has asked of a running queue, in rising order.
enum class Halt { none, drain, abort };

}  // namespace cowatt::queue
