#include "workloads/checked_kernel.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace cowatt {

void CheckedKernel::add_output(std::string name, const ArrayView& array, double tolerance) {
  outputs_.push_back({.name = std::move(name), .array = array, .tolerance = tolerance});
}

void CheckedKernel::add_state(std::string name, const ArrayView& array, double tolerance) {
  add_output(std::move(name), array, tolerance);
  outputs_.back().initial = snapshot(array);
}

std::shared_ptr<void> CheckedKernel::snapshot(const ArrayView& array) {
  auto copy = compute_.allocate(array.bytes());
  compute_.stream().copy(copy.get(), array.data, array.bytes());
  return copy;
}

void CheckedKernel::seal() {
  reset();
  enqueue(compute_.stream());
  compute_.wait();
  for (Output& output : outputs_) {
    output.reference = snapshot(output.array);
  }
  // An array differs from its own copy only where it holds NaN, which is what poison leaves.
  if (const auto unwritten = check()) {
    throw Error(Fault::workload, "output is unwritten or NaN on the whole GPU: " + *unwritten,
                "check that the launch shape covers every element of every output");
  }
  if (const auto problem = verify()) {
    throw Error(Fault::workload, "wrong output on the whole GPU: " + *problem,
                "mend the kernel or its reference, or leave this workload out");
  }
}

void CheckedKernel::reset() {
  for (const Output& output : outputs_) {
    if (output.initial) {
      compute_.stream().copy(output.array.data, output.initial.get(), output.array.bytes());
    } else {
      toolbox_.poison(output.array);
    }
  }
  compute_.wait();
}

std::optional<std::string> CheckedKernel::check() {
  for (const Output& output : outputs_) {
    if (auto problem = toolbox_.compare(output.array, output.reference.get(), output.tolerance)) {
      return "in '" + output.name + "', " + *problem;
    }
  }
  return std::nullopt;
}

bool CheckedKernel::idempotent() const {
  return std::ranges::none_of(outputs_, [](const Output& output) { return bool(output.initial); });
}

}  // namespace cowatt
