#include "workloads/builtin/spmv/spmv.hpp"

#include <cmath>

#include "workloads/builtin/builtin_kernel.hpp"

namespace cowatt {
namespace {

using namespace spmv;

class SparseProduct final : public BuiltinKernel {
 public:
  SparseProduct(Compute& compute, const Sizes& sizes)
      : BuiltinKernel(compute, "spmv"), edge_(sizes.at("edge")) {
    run(compute.stream(), function("link_neighbours"));
  }

  void enqueue(Stream& stream) override { run(stream, multiply_); }

 private:
  void run(Stream& stream, Function kernel) {
    launch(stream, kernel, cover(rows_, kThreads, kThreads),
           Arguments{columns_.data(), values_.data(), x_.data(), y_.data(),
                     static_cast<unsigned>(edge_)});
  }

  void check_samples() override {
    constexpr std::size_t kPerSlice = std::size_t{kSlice} * kEntriesPerRow;
    for (const std::size_t row : sample(rows_, 64)) {
      const auto columns = columns_.read(row / kSlice * kPerSlice, kPerSlice);
      const auto values = values_.read(row / kSlice * kPerSlice, kPerSlice);
      double sum = 0;
      for (std::size_t at = row % kSlice; at < kPerSlice; at += kSlice) {
        sum += values[at] * x_.at(columns[at]);
      }
      expect("y", row, y_.at(row), sum, 1e-12);
    }
  }

  std::size_t edge_;
  std::size_t rows_ = edge_ * edge_ * edge_;
  Function multiply_ = function("multiply");
  DeviceArray<unsigned> columns_{compute(), kEntriesPerRow* rows_};
  DeviceArray<double> values_ = random<double>(kEntriesPerRow * rows_, -1, 1);
  DeviceArray<double> x_ = random<double>(rows_, -1, 1);
  DeviceArray<double> y_ = output<double>("y", rows_, 0);
};

Demand demand(const Sizes& sizes) {
  const double rows = std::pow(real(sizes, "edge"), 3);
  const double bytes = (12 * kEntriesPerRow + 16) * rows;
  return {.flops = 2 * kEntriesPerRow * rows,
          .pipe = Pipe::fp64,
          .dram_bytes = bytes,
          .memory_bytes = bytes + 8 * rows};
}

}  // namespace

Builtin spmv_builtin() {
  return {"spmv",
          "spmv",
          "sparse matrix times vector in FP64, with HPCG's 27-point pattern",
          {{"edge", "cells along an edge of the cube", 160, 8, 1024, 8}},
          demand,
          set_up<SparseProduct>};
}

}  // namespace cowatt
