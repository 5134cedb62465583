#include "workloads/toolbox.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "workloads/images.hpp"
#include "workloads/toolbox_kernels.hpp"

namespace cowatt {
namespace {

LaunchShape sweep(std::size_t count) {
  constexpr unsigned kThreads = 256;
  return cover(std::clamp<std::size_t>(count, 1, std::size_t{1} << 21), kThreads, kThreads);
}

}  // namespace

Toolbox::Toolbox(Compute& compute)
    : compute_(compute),
      module_(load_kernels(compute, "toolbox_kernels")),
      fill_(module_->function("fill_random", 0)),
      compare_(module_->function("compare", 0)),
      verdict_(compute, 2) {}

void Toolbox::fill_random(const ArrayView& array, double low, double high, std::uint64_t seed) {
  launch(compute_.stream(), fill_, sweep(array.count), FillArguments{array, low, high, seed});
}

void Toolbox::poison(const ArrayView& array) {
  compute_.stream().set_bytes(array.data, 0xff, array.bytes());
}

std::optional<std::string> Toolbox::compare(const ArrayView& actual, const void* expected,
                                            double tolerance) {
  compute_.stream().set_bytes(verdict_.data(), 0, verdict_.bytes());
  launch(compute_.stream(), compare_, sweep(actual.count),
         CompareArguments{actual, expected, tolerance, verdict_.data()});
  const auto verdict = verdict_.read();
  if (verdict[0] == 0) {
    return std::nullopt;
  }
  return fmt::format("{} of {} elements differ from the reference, the first at index {}",
                     verdict[0], actual.count, ~verdict[1]);
}

}  // namespace cowatt
