#pragma once

#include "store/traces/execution_trace.hpp"
#include "store/traces/profiler_trace.hpp"
#include "store/traces/trace_file.hpp"

namespace cowatt::traces {

/// One step of an execution trace, on the device with the most bytes. Each outermost operator that
/// does work becomes a kernel. Its time comes from `profiler`, or without one from its bytes.
[[nodiscard]] Imported import_pytorch(const ExecutionTrace& execution,
                                      const ProfilerTrace* profiler);

}  // namespace cowatt::traces
