#include "store/traces/execution_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/trace.hpp"

namespace cowatt::traces {
namespace {

/// Per argument of a schema such as "aten::add_(Tensor(a!) self, Tensor other, *, Scalar alpha=1)",
/// whether the operator may write to it.
std::vector<bool> written_arguments(std::string_view schema) {
  std::vector<bool> written;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    const char letter = schema[i];
    const bool closes = letter == ')' || letter == ']';
    if (depth == 1 && (letter == ',' || closes)) {
      const std::string_view argument = schema.substr(start, i - start);
      // Batch normalisation updates its statistics without saying so.
      if (!argument.ends_with('*')) {
        written.push_back(argument.find('!') != std::string_view::npos ||
                          (argument.find(" running_") != std::string_view::npos &&
                           schema.find("backward") == std::string_view::npos));
      }
      if (closes) {
        break;
      }
      start = i + 1;
    }
    depth += letter == '(' || letter == '[' ? 1 : closes ? -1 : 0;
  }
  return written;
}

Value attribute(Value record, const std::vector<Value>& attributes, std::string_view name) {
  const auto found =
      std::ranges::find_if(attributes, [&](Value item) { return item["name"].text() == name; });
  return found == attributes.end() ? record[name] : (*found)["value"];
}

std::vector<Value> values_of(Value side) {
  return (side["values"].present() ? side["values"] : side).items();
}

}  // namespace

void ExecutionTraceReader::collect_views(Value value, ExecutionTrace::View role,
                                         ExecutionTrace::Node& node) {
  // A tensor is [tensor id, storage id, offset, elements, bytes per element, device].
  const std::vector<Value> items = value.items();
  if (items.size() != 6 || items[5].type() != Value::Type::text ||
      !std::all_of(items.begin(), items.begin() + 5, [](Value item) { return item.number(); })) {
    for (const Value item : items) {
      collect_views(item, role, node);
    }
    return;
  }
  const double extent = (*items[2].number() + *items[3].number()) * *items[4].number();
  role.storage = items[1].integer().value_or(0);
  role.elements = items[3].integer().value_or(0);
  // Undefined, empty, sparse and meta tensors have no storage to place.
  if (role.storage <= 0 || role.elements <= 0 || extent <= 0 || items[5].text() == "meta") {
    return;
  }
  role.extent_bytes =
      static_cast<std::int64_t>(std::min(extent, static_cast<double>(Trace::kMostBytes)));
  role.device = trace_.names.number(items[5].text(), source_);
  source_.keep(sizeof(role));
  node.views.push_back(role);
}

void ExecutionTraceReader::read(std::string_view key, Value record) {
  if (key != "nodes") {
    return;
  }
  if (!record["id"].integer() || !record["name"].present() || !record["inputs"].present()) {
    throw Error(Fault::input,
                fmt::format("nodes[{}] lacks an id, a name or inputs", trace_.nodes.size()),
                "give the file that PyTorch's ExecutionTraceObserver wrote");
  }
  const std::vector<Value> attributes = record["attrs"].items();
  const auto field = [&](std::string_view name) { return attribute(record, attributes, name); };
  const std::string_view schema = field("op_schema").text();
  ExecutionTrace::Node node{
      .id = *record["id"].integer(),
      .parent = record["ctrl_deps"].integer().value_or(record["parent"].integer().value_or(0)),
      .record_id = field("rf_id").integer().value_or(0),
      .thread = field("tid").integer().value_or(0),
      .name = trace_.names.number(record["name"].text(), source_),
      .is_operator = !schema.empty(),
      .is_triton = !field("kernel_backend").text().empty()};
  const std::vector<bool> written = written_arguments(schema);
  const std::vector<Value> inputs = values_of(record["inputs"]);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    // With no schema to say otherwise, any input may be written.
    collect_views(inputs[i], {.written = schema.empty() || (i < written.size() && written[i])},
                  node);
  }
  for (const Value output : values_of(record["outputs"])) {
    collect_views(output, {.output = true}, node);
  }
  source_.keep(sizeof(node));
  trace_.nodes.push_back(std::move(node));
}

ExecutionTrace ExecutionTraceReader::finish() {
  std::ranges::sort(trace_.nodes, {}, &ExecutionTrace::Node::id);
  return std::move(trace_);
}

}  // namespace cowatt::traces
