#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "store/traces/json_stream.hpp"
#include "store/traces/names.hpp"

namespace cowatt::traces {

/// PyTorch's execution trace: nested calls and the tensors that they take and return.
struct ExecutionTrace {
  /// A window on a storage. A storage's number comes from its address, and so is reused.
  struct View {
    std::int64_t storage = 0;
    std::int64_t elements = 0;
    /// From the start of the storage to the end of the view.
    std::int64_t extent_bytes = 0;
    std::uint32_t device = 0;
    bool output = false;
    /// An input that the operator may change.
    bool written = false;
  };

  struct Node {
    /// Ids rise in order of call.
    std::int64_t id = 0;
    std::int64_t parent = 0;
    std::int64_t record_id = 0;
    std::int64_t thread = 0;
    std::uint32_t name = 0;
    /// An operator has a schema; annotations, autograd's nodes and Triton kernels have none.
    bool is_operator = false;
    bool is_triton = false;
    std::vector<View> views;
  };

  /// Of nodes and devices.
  Names names;
  /// By id.
  std::vector<Node> nodes;
};

/// Reads schema 1.0.1, whose nodes are flat, and the later ones with `inputs.values` and `attrs`.
class ExecutionTraceReader {
 public:
  explicit ExecutionTraceReader(ByteSource& source) : source_(source) {}

  /// Ignores keys of other formats.
  void read(std::string_view key, Value record);
  [[nodiscard]] bool recognised() const { return !trace_.nodes.empty(); }
  [[nodiscard]] ExecutionTrace finish();

 private:
  void collect_views(Value value, ExecutionTrace::View role, ExecutionTrace::Node& node);

  ByteSource& source_;
  ExecutionTrace trace_;
};

}  // namespace cowatt::traces
